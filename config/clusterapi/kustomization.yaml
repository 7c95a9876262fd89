# Furrow as a Cluster API infrastructure provider: what infrastructure-components.yaml holds. See docs/cluster-api.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
- crd
- rbac/role.yaml
- rbac/binding.yaml
labels:
- pairs: {cluster.x-k8s.io/provider: infrastructure-furrow}
patches:
- target: {kind: Deployment, name: furrow-manager}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/name, value: manager}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --cluster-api}
