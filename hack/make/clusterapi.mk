# The Cluster API provider: its manifests, its release layout, and its stories with the real core manager.

generate: generate-cluster-api

.PHONY: generate-cluster-api
generate-cluster-api: $(CONTROLLER_GEN)
	$(CONTROLLER_GEN) object crd rbac:roleName=furrow-cluster-api paths=./api/infrastructure/... paths=./controllers/clusterapi \
		output:crd:dir=config/clusterapi/crd output:rbac:dir=config/clusterapi/rbac
