# Pinned tools. Each lands in .tools/ under a name that holds its version, so a new pin installs anew.

CONTROLLER_GEN_VERSION := v0.23.0
GOLANGCI_LINT_VERSION := 2.12.2
HELM_VERSION := 4.2.0
# hack/controlplane/go.mod pins the same versions.
KUBERNETES_VERSION := 1.34.3
ETCD_VERSION := 3.6.4

CONTROLLER_GEN ?= $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
HELM ?= $(TOOLS)/helm-$(HELM_VERSION)/bin/helm
export HELM

# $(call conda,PREFIX,PACKAGES) fails where micromamba or a package is missing. Callers then build with Go.
conda = command -v micromamba >/dev/null && micromamba create --quiet --yes --prefix $(1) --override-channels --channel conda-forge $(2)

$(TOOLS)/controller-gen-%/controller-gen:
	GOBIN=$(@D) $(GO) install sigs.k8s.io/controller-tools/cmd/controller-gen@$*

$(TOOLS)/golangci-lint-%/bin/golangci-lint:
	@echo "Installing golangci-lint $*"
	@rm -rf $(TOOLS)/golangci-lint-$*
	@$(call conda,$(TOOLS)/golangci-lint-$*,golangci-lint=$*) || \
		GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*

$(TOOLS)/helm-%/bin/helm:
	@echo "Installing Helm $*"
	@rm -rf $(TOOLS)/helm-$*
	@$(call conda,$(TOOLS)/helm-$*,kubernetes-helm=$*) || GOBIN=$(@D) $(GO) install helm.sh/helm/v4/cmd/helm@v$*

CONTROL_PLANE_PROGRAMS := etcd kube-apiserver kube-controller-manager kube-scheduler kubectl
PINNED_CONTROL_PLANE := $(TOOLS)/kubernetes-$(KUBERNETES_VERSION)
# setup-envtest's directories have no controller manager and no scheduler.
MISSING_PROGRAMS := $(strip $(foreach program,$(CONTROL_PLANE_PROGRAMS),$(if $(wildcard $(KUBEBUILDER_ASSETS)/$(program)),,$(program))))
ifneq ($(if $(KUBEBUILDER_ASSETS),$(MISSING_PROGRAMS),unset),)
ifneq ($(filter-out $(PINNED_CONTROL_PLANE)/bin,$(KUBEBUILDER_ASSETS)),)
$(info KUBEBUILDER_ASSETS lacks $(MISSING_PROGRAMS); using the pinned control plane.)
endif
override KUBEBUILDER_ASSETS := $(PINNED_CONTROL_PLANE)/bin
control-plane: $(PINNED_CONTROL_PLANE)/etcd-$(ETCD_VERSION)
endif
override KUBEBUILDER_ASSETS := $(abspath $(KUBEBUILDER_ASSETS))
export KUBEBUILDER_ASSETS

# Without these, a build from the module reports v0.0.0, which clients and MCM misread.
KUBERNETES_LDFLAGS = -s -w $(foreach package,k8s.io/component-base/version k8s.io/client-go/pkg/version,\
	-X $(package).gitVersion=v$(KUBERNETES_VERSION) \
	-X $(package).gitMajor=$(word 1,$(subst ., ,$(KUBERNETES_VERSION))) \
	-X $(package).gitMinor=$(word 2,$(subst ., ,$(KUBERNETES_VERSION))))

$(PINNED_CONTROL_PLANE)/installed:
	@echo "Installing Kubernetes $(KUBERNETES_VERSION)"
	@rm -rf $(@D)
	@$(call conda,$(@D),kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION)) || { \
		echo "Building it from source, which takes about ten minutes, once"; \
		$(GO) build -C hack/controlplane -ldflags '$(KUBERNETES_LDFLAGS)' -o $(@D)/bin/ \
			$(addprefix k8s.io/kubernetes/cmd/,$(filter kube%,$(CONTROL_PLANE_PROGRAMS))); }
	@touch $@

# conda-forge's etcd is 3.4.16, with which an API server cannot stream its lists as a default cluster does.
$(PINNED_CONTROL_PLANE)/etcd-$(ETCD_VERSION): $(PINNED_CONTROL_PLANE)/installed
	@echo "Building etcd $(ETCD_VERSION)"
	@$(GO) build -C hack/controlplane -ldflags '-s -w' -o $(@D)/bin/etcd go.etcd.io/etcd/server/v3
	@touch $@

.PHONY: control-plane
control-plane: ## Link etcd, the Kubernetes control plane and kubectl into bin/.
	@mkdir -p $(BIN)
	@for program in $(CONTROL_PLANE_PROGRAMS); do \
		test "$(KUBEBUILDER_ASSETS)/$$program" -ef "$(BIN)/$$program" || ln -sf "$(KUBEBUILDER_ASSETS)/$$program" "$(BIN)/$$program"; \
	done
