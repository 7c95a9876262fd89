# Real nodes. Only these targets need root or a user namespace.

REAL := $(BIN)/real-nodes
HOST_ARCHITECTURE = $(shell $(GO) env GOHOSTARCH)
# The name holds the script's checksum, so that a change of the script builds anew.
NODE_TREE := $(TOOLS)/node-tree-$(KUBERNETES_VERSION)-$(firstword $(shell cksum < hack/real-nodes/tree.sh))
MCM_MODULE := github.com/gardener/machine-controller-manager
# The name that Furrow writes into MCM's Deployment. A node finds no such image if go.mod pins another version.
MCM_IMAGE = europe-docker.pkg.dev/gardener-project/releases/gardener/machine-controller-manager:$(shell $(GO) list -m -f '{{.Version}}' $(MCM_MODULE))

REAL_PROGRAMS = $(IMAGE_PROGRAMS)/$(HOST_ARCHITECTURE)
PACK_FOR_NODES = $(PACK) --arch $(HOST_ARCHITECTURE) --layout $(REAL)/images
BUSYBOX = --program /bin/busybox=$(NODE_TREE)/usr/bin/busybox

$(NODE_TREE): | control-plane
	hack/real-nodes/tree.sh $@ $(KUBEBUILDER_ASSETS)

.PHONY: build-real
build-real: build image-packer $(HELM) $(NODE_TREE) ## Build all that `furrow-sandbox up --real-nodes` needs: the nodes' disk and the images.
	$(call build-for-image,$(HOST_ARCHITECTURE),./cmd/furrow ./internal/sandbox/cmd/... $(MCM_MODULE)/cmd/machine-controller-manager)
	@rm -rf $(REAL)
	@mkdir -p $(REAL)
	@$(PACK_FOR_NODES) --name $(IMAGE):$(VERSION) --name $(IMAGE):next $(FURROW_RECIPE)
	@$(PACK_FOR_NODES) --name $(MCM_IMAGE) --program /machine-controller-manager=$(REAL_PROGRAMS)/machine-controller-manager
	@$(PACK_FOR_NODES) --name sandbox.invalid/sim-driver:v1 --program /machine-controller=$(REAL_PROGRAMS)/sim-driver
	@$(PACK_FOR_NODES) --name sandbox.invalid/web:v1 --program /web=$(REAL_PROGRAMS)/web --entrypoint /web
	@$(PACK_FOR_NODES) --name sandbox.invalid/busybox:v1 $(BUSYBOX) --program /bin/sh=$(NODE_TREE)/usr/bin/busybox
	@$(PACK_FOR_NODES) --name sandbox.invalid/pause:v1 $(BUSYBOX) --entrypoint /bin/busybox,sleep,inf
	@ln -s $(NODE_TREE) $(REAL)/tree
	@ln -s $(CURDIR)/hack/real-nodes/guest $(REAL)/guest
	@ln -s $(CURDIR)/config/charts $(REAL)/charts
	@ln -s $(HELM) $(REAL)/helm

.PHONY: demo-real
demo-real: build-real ## Watch real nodes join, roll under load, and recover from a frozen MCM.
	$(BIN)/furrow-sandbox demo --real-nodes

REAL_TEST_FLAGS = -count=1 -timeout 40m -v $(if $(filter 0,$(shell id -u)),,-exec 'unshare --map-root-user --map-auto')

# Each suite has a sandbox of its own. The stories keep two cores busy by themselves, so the two small suites follow them.
.PHONY: test-real test-real-stories test-real-command test-real-cluster-api
test-real: test-real-stories ## Run the stories on real nodes. With FOCUS=regexp, only those of test/real/stories that match.
	$(if $(FOCUS),,$(MAKE) --no-print-directory --jobs=2 --output-sync=target --old-file=build-real test-real-command test-real-cluster-api)

test-real-stories test-real-command: test-real-%: build-real
	$(GO) test $(REAL_TEST_FLAGS) ./test/real/$* -ginkgo.v $(if $(FOCUS),-ginkgo.focus='$(FOCUS)')

test-real-cluster-api: build-real cluster-api-tools
	$(GO) test -C test/interop $(REAL_TEST_FLAGS) ./clusterapi -ginkgo.v -ginkgo.focus='on real nodes'
