test-stories: test-gardener test-oracle

.PHONY: test-oracle
test-oracle: ## Compare the translations of Gardener's Worker with the provider extensions' own.
	cd test/interop && $(GO) test -count=1 -timeout 15m ./oracle/...

.PHONY: test-gardener
test-gardener: build ## Let gardenlet's client and Gardener's generic actuator drive Furrow. FOCUS=regexp picks some stories.
	cd test/interop && $(GO) test -count=1 -timeout 30m ./gardener/... $(if $(FOCUS),-ginkgo.focus='$(FOCUS)')
