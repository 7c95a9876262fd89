.PHONY: bench-guard
bench-guard: build ## Measure what the drain guard adds to an eviction, and its memory with 10,000 pods (Linux).
	$(GO) test -run '^$$' -bench Guard -benchtime 1000x -count 3 -timeout 30m ./controllers/guard
