# What Furrow may do in a Shoot. The manager has Gardener's resource manager apply this; there is no need to apply it by hand.
# MCM has an account of its own there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: extensions.gardener.cloud:furrow
rules:
# Whether a node is in service; cordons, and the marks of one that leaves.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
# Drains, and the workloads that a canary has moved.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, delete]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
# This namespace's UID tells one cluster from another.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: extensions.gardener.cloud:furrow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "extensions.gardener.cloud:furrow"}
subjects:
- {kind: ServiceAccount, name: furrow, namespace: kube-system}
