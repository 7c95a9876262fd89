# The Cluster API provider: its manifests, its release layout, and its stories with the real core manager.

generate: generate-cluster-api

.PHONY: generate-cluster-api
generate-cluster-api: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd rbac:roleName=furrow-cluster-api paths=./api/infrastructure/... paths=./controllers/internal/clusterapi \
		output:crd:dir=config/clusterapi/crd output:rbac:dir=config/clusterapi/rbac
	$(GO) run ./hack/finishcrds config/clusterapi/crd/*_*.yaml

dist: dist-clusterctl

CLUSTERCTL_RELEASES = $(DIST)/clusterctl/infrastructure-furrow

.PHONY: dist-clusterctl
dist-clusterctl: dist-dir control-plane
	@series=$$(sed -E 's/^v([0-9]+)\.([0-9]+)\..*/major: \1, minor: \2,/' <<< '$(VERSION)'); grep -qF "$$series" config/clusterapi/metadata.yaml || \
		{ echo "config/clusterapi/metadata.yaml has no release series for $(VERSION), so clusterctl would refuse it. Add one."; exit 1; }
	@rm -rf $(CLUSTERCTL_RELEASES)
	@mkdir -p $(CLUSTERCTL_RELEASES)/$(VERSION)
	cp config/clusterapi/metadata.yaml config/clusterapi/templates/*.yaml $(CLUSTERCTL_RELEASES)/$(VERSION)/
	$(KUSTOMIZE) config/clusterapi | sed 's|image: ghcr.io/furrow-dev/furrow:.*|image: $(IMAGE):$(VERSION)|' \
		> $(CLUSTERCTL_RELEASES)/$(VERSION)/infrastructure-components.yaml

# Go rebuilds only what a new pin in hack/clusterapi/go.mod changes.
.PHONY: cluster-api-tools
cluster-api-tools:
	$(GO) build -C hack/clusterapi -o $(TOOLS)/cluster-api/ tool

test-stories: test-cluster-api

.PHONY: test-cluster-api
test-cluster-api: build cluster-api-tools dist-clusterctl ## Run the stories with Cluster API's real core manager and clusterctl.
	$(GO) test -C test/interop -count=1 -timeout 30m ./clusterapi -ginkgo.skip='on real nodes' $(if $(FOCUS),-ginkgo.focus='$(FOCUS)')
