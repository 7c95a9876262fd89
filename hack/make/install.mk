# The chart and the kustomize base.

CHART_FILES := config/charts/furrow/generated

test-quick test-e2e-install: $(HELM)

generate: generate-mcm-crds

# From the Go types of the MCM release in go.mod. A test compares the result with the CRDs of that release.
.PHONY: generate-mcm-crds
generate-mcm-crds: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) crd:maxDescLen=0,allowDangerousTypes=true paths=github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1 \
		output:crd:dir=config/crd/mcm

# Helm reads nothing outside a chart, so the chart holds copies.
.PHONY: generate-chart
generate-chart: ## Copy the CRDs, roles, webhooks, policy, alerts and dashboards under config/ into the chart.
	@rm -rf $(CHART_FILES)
	@mkdir -p $(CHART_FILES)/crds $(CHART_FILES)/rbac $(CHART_FILES)/policy $(CHART_FILES)/user-roles $(CHART_FILES)/dashboards
	@cp config/crd/bases/*.yaml config/crd/mcm/*.yaml config/clusterapi/crd/*_*.yaml $(CHART_FILES)/crds/
	@cp config/webhook/webhooks.yaml $(CHART_FILES)/
	@cp config/policy/*-*.yaml $(CHART_FILES)/policy/
	@cp -R config/policy/kept $(CHART_FILES)/policy/
	@cp config/rbac/account.yaml config/rbac/sequence*.yaml $(CHART_FILES)/rbac/
	@cp config/rbac/role.yaml $(CHART_FILES)/rbac/manager.yaml
	@cp config/gardener/rbac.yaml $(CHART_FILES)/rbac/gardener.yaml
	@cp config/clusterapi/rbac/role.yaml $(CHART_FILES)/rbac/clusterapi.yaml
	@cp config/user-roles/view.yaml config/user-roles/edit.yaml $(CHART_FILES)/user-roles/
	@cp config/prometheus/rules.yaml $(CHART_FILES)/alerts.yaml
	@cp config/grafana/*.json $(CHART_FILES)/dashboards/

.PHONY: bench-shutdown
bench-shutdown: build ## Measure how long the manager takes to exit, and to hand over its lease.
	$(GO) test -run '^$$' -bench Shutdown -benchtime 10x -timeout 30m ./test/e2e/install
