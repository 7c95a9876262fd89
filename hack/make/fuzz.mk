FUZZTIME ?= 30s
FUZZPACKAGES ?= ./providers/... ./controllers/internal/notices ./internal/record

# Go fuzzes one target of one package at a time. `make test` runs only their seeds.
.PHONY: fuzz
fuzz: ## Fuzz the decoders of provider configs, classes, notices and progress records, each for FUZZTIME.
	@for dir in $$($(GO) list -f '{{.Dir}}' $(FUZZPACKAGES)); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\)(.*/\1/p' /dev/null $$(find "$$dir" -maxdepth 1 -name '*_test.go')); do \
			echo "fuzz $${dir#$(CURDIR)/} $$target"; \
			$(GO) test "$$dir" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x -parallel 1; \
		done; \
	done
