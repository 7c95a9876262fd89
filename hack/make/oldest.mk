# The API server of the oldest Kubernetes that Furrow supports. The tests in api/v1alpha1 install every manifest on it.

# hack/oldest/go.mod pins the same version.
OLDEST_KUBERNETES_VERSION := 1.30.3
FURROW_OLDEST_APISERVER ?= $(TOOLS)/kubernetes-$(OLDEST_KUBERNETES_VERSION)/bin/kube-apiserver
export FURROW_OLDEST_APISERVER

test-quick: $(FURROW_OLDEST_APISERVER)

$(TOOLS)/kubernetes-$(OLDEST_KUBERNETES_VERSION)/bin/kube-apiserver: KUBERNETES_VERSION := $(OLDEST_KUBERNETES_VERSION)
$(TOOLS)/kubernetes-$(OLDEST_KUBERNETES_VERSION)/bin/kube-apiserver:
	@echo "Installing the API server of Kubernetes $(KUBERNETES_VERSION)"
	@rm -rf $(TOOLS)/kubernetes-$(KUBERNETES_VERSION)
	@$(call conda,$(TOOLS)/kubernetes-$(KUBERNETES_VERSION),kubernetes-server=$(KUBERNETES_VERSION)) || { \
		echo "Building it from source, which takes some minutes, once"; \
		$(GO) build -C hack/oldest -ldflags '$(KUBERNETES_LDFLAGS)' -o $@ k8s.io/kubernetes/cmd/kube-apiserver; }
