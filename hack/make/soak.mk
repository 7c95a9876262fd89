.PHONY: soak
soak: build ## Edit Workers at random among faults, and judge the promises. DURATION=20m and SEED=n change the run.
	$(GO) run ./test/soak $(if $(DURATION),-duration=$(DURATION)) $(if $(SEED),-seed=$(SEED))
