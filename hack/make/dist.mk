# What a release publishes. For a release, set DIST_PLATFORMS.

DIST ?= $(CURDIR)/dist
VERSION ?= $(shell sed -n 's/^appVersion: //p' config/charts/furrow/Chart.yaml)
IMAGE ?= ghcr.io/furrow-dev/furrow
HOST_PLATFORM = $(shell $(GO) env GOHOSTOS)/$(shell $(GO) env GOHOSTARCH)
DIST_PLATFORMS ?= $(HOST_PLATFORM)
DIST_LDFLAGS = -s -w $(DIST_VERSION_FLAG) -X github.com/furrow-dev/furrow/actuator/internal/autoscaler.defaultServerImage=$(IMAGE):$(VERSION)
KUSTOMIZE = $(BIN)/kubectl kustomize

# Another part of the release is a prerequisite of dist that depends on dist-dir.
.PHONY: dist
dist: dist-archives dist-charts dist-manifests image ## Put the archives, charts, manifests and image of VERSION into dist/.
	cd $(DIST) && find . -type f ! -name SHA256SUMS | cut -c3- | sort | xargs $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) > SHA256SUMS

.PHONY: dist-dir
dist-dir:
	@mkdir -p $(DIST)

.PHONY: dist-archives
dist-archives: dist-dir
	@stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	for platform in $(DIST_PLATFORMS); do \
		name=furrow_$(VERSION)_$${platform/\//_}; \
		echo "archive $$name"; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO) build -ldflags '$(DIST_LDFLAGS)' -o "$$stage/$$name/" ./cmd/...; \
		ln -s furrow "$$stage/$$name/kubectl-furrow"; \
		cp -R config/samples docs $(wildcard README.md LICENSE) "$$stage/$$name/"; \
		tar -czf $(DIST)/$$name.tar.gz -C "$$stage" $$name; \
	done

.PHONY: dist-charts
dist-charts: dist-dir $(HELM)
	@stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	cp -R config/charts/* "$$stage"; \
	sed -i.orig 's|repository: ghcr.io/furrow-dev/furrow$$|repository: $(IMAGE)|' "$$stage"/*/values.yaml; rm "$$stage"/*/values.yaml.orig; \
	$(HELM) package "$$stage"/* --version $(VERSION:v%=%) --app-version $(VERSION) --destination $(DIST)

.PHONY: dist-manifests
dist-manifests: dist-dir control-plane
	$(KUSTOMIZE) config/default | sed 's|image: ghcr.io/furrow-dev/furrow:.*|image: $(IMAGE):$(VERSION)|' > $(DIST)/furrow.yaml
	$(KUSTOMIZE) config/crd > $(DIST)/furrow-crds.yaml
	$(KUSTOMIZE) config/target-rbac > $(DIST)/furrow-target-rbac.yaml
	cp config/grafana/*.json $(DIST)/

.PHONY: check-release
check-release: dist ## Run a Worker outside the checkout, from the archive and from `go install` of the last commit.
	hack/check-release.sh $(DIST)/furrow_$(VERSION)_$(subst /,_,$(HOST_PLATFORM)).tar.gz
