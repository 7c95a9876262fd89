# Everything here needs only Go and make. `make help` lists the targets.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

GO ?= go
BIN := $(CURDIR)/bin
TOOLS := $(CURDIR)/.tools

# Everything is built as a release is, so that programs, tests and the image share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell $(GO) env GOFLAGS)) -trimpath

# The linter's cache holds the paths of the checkout that filled it, so no two checkouts may share one.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache

# Cloud SDKs must never look for credentials on the machine that runs the tests.
export AWS_EC2_METADATA_DISABLED := true

# Modules of their own with code of ours, which keep heavy peers out of go.mod.
NESTED_MODULES := $(patsubst %/go.mod,%,$(wildcard test/*/go.mod)) hack/image hack/protogen
QUICK_PACKAGES = $$($(GO) list ./... | grep -v -e '/test/e2e' -e '/test/faults' -e '/test/real' -e '/test/autoscaler')
GENERATED := api config
# A front door has a role of its own.
MANAGER_ROLE_SOURCES := $(filter-out controllers/internal/clusterapi/,$(sort $(dir $(wildcard actuator/*.go controllers/*/*.go controllers/internal/*/*.go))))

include hack/tools.mk

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: control-plane ## Build bin/furrow and bin/furrow-sandbox, and put the control plane beside them.
	$(GO) build -o $(BIN)/ ./cmd/...

.PHONY: demo
demo: build ## Watch a pool come up, roll, and recover from a frozen MCM.
	$(BIN)/furrow-sandbox demo

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Regenerate deep-copy code, CRDs and the manager's role.
	$(CONTROLLER_GEN) object crd paths=./api/v1alpha1 output:crd:dir=config/crd/bases
	$(GO) run ./hack/finishcrds config/crd/bases/*.yaml
	$(CONTROLLER_GEN) rbac:roleName=furrow-manager $(patsubst %,paths=./%...,$(MANAGER_ROLE_SOURCES)) output:rbac:dir=config/rbac
	@$(MAKE) --no-print-directory generate-chart

# Compares with a copy, not with Git, so that it also works with uncommitted changes and in an archive.
.PHONY: check-generated
check-generated: ## Fail if `make generate` changes anything.
	@before=$$(mktemp -d); trap 'rm -rf "$$before"' EXIT; \
	cp -R $(GENERATED) "$$before"; \
	$(MAKE) --no-print-directory generate; \
	for path in $(GENERATED); do \
		diff -ru "$$before/$${path##*/}" "$$path" || { echo "Generated files were out of date. They are now regenerated: commit them."; exit 1; }; \
	done

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint on every module, tests included.
	@for module in . $(NESTED_MODULES); do \
		echo "lint $$module"; \
		(cd $$module && $(GO) vet ./... && $(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml ./...) || exit 1; \
	done

.PHONY: test
test: lint check-generated test-quick ## Run every check and every test.
	$(MAKE) --no-print-directory --jobs=3 --output-sync=target test-stories

# Stories mostly wait for MCM, so three sandboxes share two cores. Other files add their targets here.
.PHONY: test-stories
test-stories: test-e2e

# More packages at once than two cores, since most of them wait for an API server.
.PHONY: test-quick
test-quick: control-plane ## Run the tests that need no sandbox.
	$(GO) test -p 3 -timeout 20m $(QUICK_PACKAGES)

# Each suite has a sandbox and a target of its own, the longest first, so that make can run them side by side.
E2E_SUITES := $(addprefix test-e2e-,stories install workloads fleet sandbox framework)

.PHONY: test-e2e $(E2E_SUITES)
test-e2e: $(E2E_SUITES) ## Run the stories on the sandbox. FOCUS=regexp picks some, and test-e2e-SUITE one suite.

# Never from the cache, which does not see bin/ change.
$(E2E_SUITES): test-e2e-%: build
	$(GO) test -count=1 -timeout 60m ./test/e2e/$* $(if $(FOCUS),-ginkgo.focus='$(FOCUS)')

include $(wildcard hack/make/*.mk)
