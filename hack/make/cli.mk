# The CLI as a kubectl plugin, its version in a release, and the API reference.

DIST_VERSION_FLAG = -X github.com/furrow-dev/furrow/internal/cli.version=$(VERSION)

build: plugin-links

.PHONY: plugin-links
plugin-links:
	@mkdir -p $(BIN)
	@ln -sf furrow $(BIN)/kubectl-furrow
	@ln -sf furrow $(BIN)/kubectl_complete-furrow

CRD_REF_DOCS_VERSION := v0.3.0
CRD_REF_DOCS ?= $(TOOLS)/crd-ref-docs-$(CRD_REF_DOCS_VERSION)/crd-ref-docs

$(TOOLS)/crd-ref-docs-%/crd-ref-docs:
	GOBIN=$(@D) $(GO) install github.com/elastic/crd-ref-docs@$*

GENERATED += docs/api.md
generate: generate-api-docs

.PHONY: generate-api-docs
generate-api-docs: $(CRD_REF_DOCS)
	$(CRD_REF_DOCS) --log-level=warn --config=hack/api-docs/config.yaml --source-path=api --renderer=markdown --output-path=docs/api.md
