ROWS ?=
SCALE ?= 1
PROFILES ?=

# Only the table goes to standard output, so that `make -s bench > table.md` works.
.PHONY: bench
bench: ## Measure Furrow beside Gardener's generic actuator (Linux). ROWS=a,b picks rows, SCALE=0.1 shrinks them, PROFILES=dir saves profiles.
	@$(MAKE) --no-print-directory build >&2
	@$(GO) build -C test/interop -o $(BIN)/furrow-bench ./bench
	@exec $(BIN)/furrow-bench --rows='$(ROWS)' --scale='$(SCALE)' --profiles='$(PROFILES)'

test-stories: test-bench

.PHONY: test-bench
test-bench: ## Test the benchmark's statistics and verdicts.
	$(GO) test -C test/interop ./bench

.PHONY: bench-fleet
bench-fleet: build ## Measure a RolloutSequence of 1,000 Workers, and `furrow nodes` over 50,000 Machines (Linux).
	$(GO) test -run '^$$' -bench Fleet -benchtime 1x -timeout 60m ./test/e2e/fleet
