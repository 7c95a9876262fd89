# The cluster autoscaler's protocol, and the stories with the real autoscaler.

PROTOCOL := controllers/autoscaler/internal/protocol

GENERATED += $(PROTOCOL)/protocol.pb.go
generate: generate-protocol

.PHONY: generate-protocol
generate-protocol:
	$(GO) run -C hack/protogen . $(CURDIR)/$(PROTOCOL)/protocol.proto > $(PROTOCOL)/protocol.pb.go

.PHONY: autoscaler-program
autoscaler-program:
	@test -x '$(AUTOSCALER)' || { echo "Set AUTOSCALER to the program of Kubernetes' cluster autoscaler 1.34." \
		"It is the file /cluster-autoscaler in that project's image: see docs/contributing.md."; exit 1; }

.PHONY: test-autoscaler
test-autoscaler: autoscaler-program build ## Run the stories with the real cluster autoscaler, which AUTOSCALER=PROGRAM names. FOCUS=regexp picks some.
	FURROW_AUTOSCALER='$(abspath $(AUTOSCALER))' $(GO) test -count=1 -timeout 40m -v ./test/autoscaler -ginkgo.v $(if $(FOCUS),-ginkgo.focus='$(FOCUS)')

.PHONY: record-autoscaler
record-autoscaler: autoscaler-program control-plane ## Record the conversation of AUTOSCALER=PROGRAM that make test replays.
	$(GO) run ./controllers/autoscaler/internal/record '$(abspath $(AUTOSCALER))' controllers/autoscaler/internal/provider/testdata/conversation.jsonl

.PHONY: bench-autoscaler
bench-autoscaler: control-plane ## Measure one loop of the autoscaler against the server, with 1,000 groups and 5,000 nodes.
	$(GO) test -run '^$$' -bench Loop -benchtime 10x -timeout 20m ./controllers/autoscaler
