.PHONY: test-limits
test-limits: control-plane ## Run the programs on the largest Workers, with 10,000 Machines, and print their peak memory.
	$(GO) test -count=1 -timeout 60m -v ./test/limits -ginkgo.v -full
