.PHONY: record-trace
record-trace: build ## Record the real MCM's behaviour that its model is tested against. Run it after an upgrade of MCM.
	$(GO) run ./internal/mcmmodel/record > internal/mcmmodel/testdata/trace.yaml
