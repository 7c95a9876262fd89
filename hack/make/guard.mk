generate: generate-guard

# The sandbox installs the guard without Helm, so it embeds what Helm renders.
.PHONY: generate-guard
generate-guard: $(HELM)
	$(HELM) template furrow-guard config/charts/furrow-guard --namespace furrow-guard \
		$(patsubst %,--show-only templates/%.yaml,rbac certificate webhook) > config/sandbox/guard.yaml

.PHONY: bench-guard
bench-guard: build ## Measure what the drain guard adds to an eviction, and its memory with 10,000 pods (Linux).
	$(GO) test -run '^$$' -bench Guard -benchtime 1000x -count 3 -timeout 30m ./controllers/guard
