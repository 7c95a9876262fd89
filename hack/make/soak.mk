LIVES ?= 20000

# Seed 0 makes rapid choose a new one, which it prints with a failure.
.PHONY: lives
lives: ## Play random lives of a Worker on the planner, on new seeds. LIVES=20000 and LIVES_SEED=n change the run.
	$(GO) test -count=1 -timeout 0 ./actuator/internal/plan -ginkgo.focus='keeps the promises at every step' -ginkgo.timeout=24h \
		-rapid.checks=$(LIVES) -rapid.seed=$(or $(LIVES_SEED),0)

.PHONY: soak
soak: build lives ## Play the lives, then edit Workers at random among faults and judge the promises. DURATION=20m and SEED=n change the run.
	$(GO) run ./test/soak $(if $(DURATION),-duration=$(DURATION)) $(if $(SEED),-seed=$(SEED))
