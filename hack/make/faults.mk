test-stories: test-faults-quick

.PHONY: test-faults-quick
test-faults-quick: control-plane ## Break the actuator at every write, and at some other points that SEED=n picks.
	$(GO) test -count=1 -timeout 60m ./test/faults $(if $(SEED),-faults.seed=$(SEED))

.PHONY: test-faults
test-faults: control-plane ## Try each crash, lost reply, stale view and missed event at every point. FOCUS=regexp picks some stories, and POINTS=1,2 some points.
	$(GO) test -count=1 -timeout 3h -v ./test/faults -ginkgo.v -ginkgo.timeout=3h -faults.exhaustive -faults.points=$(POINTS) $(if $(FOCUS),-ginkgo.focus='$(FOCUS)')

# The packages that start goroutines or share memory between them.
RACE_PACKAGES ?= ./actuator ./controllers/... ./test/faults

.PHONY: test-race
test-race: control-plane moto $(HELM) ## Run the tests of concurrent code under the race detector, which needs a C compiler.
	CGO_ENABLED=1 $(GO) test -race -p 2 -timeout 60m $(RACE_PACKAGES)
