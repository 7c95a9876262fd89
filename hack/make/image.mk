# The container image of the manager and the guard, built with Go alone.

IMAGE_ARCHITECTURES ?= amd64 arm64
IMAGE_ARCHIVE = $(DIST)/furrow_$(VERSION)_image.tar
IMAGE_PROGRAMS := $(BIN)/image
PACK := $(IMAGE_PROGRAMS)/pack

# With no stamp of the checkout's state, a clone and an archive of the same sources give the same program.
build-for-image = GOOS=linux GOARCH=$(1) $(GO) build -buildvcs=false -ldflags '$(DIST_LDFLAGS)' -o $(IMAGE_PROGRAMS)/$(1)/ $(2)
FURROW_RECIPE = --program '/furrow=$(IMAGE_PROGRAMS)/{arch}/furrow' --entrypoint /furrow --label org.opencontainers.image.version=$(VERSION)

.PHONY: image
image: dist-dir image-packer ## Build the OCI image IMAGE:VERSION for amd64 and arm64, as an archive in dist/.
	$(foreach architecture,$(IMAGE_ARCHITECTURES),$(call build-for-image,$(architecture),./cmd/furrow) &&) \
		$(PACK) $(addprefix --arch ,$(IMAGE_ARCHITECTURES)) --name $(IMAGE):$(VERSION) $(FURROW_RECIPE) --archive $(IMAGE_ARCHIVE)

.PHONY: image-packer
image-packer:
	$(GO) build -C hack/image -o $(PACK) .

test-quick: test-image-packer

.PHONY: test-image-packer
test-image-packer:
	$(GO) test -C hack/image ./...
