# The manager that grants the turns of RolloutSequences sees every Worker, and the labels of every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-grant-turns
rules:
- apiGroups: [furrow.dev]
  resources: [rolloutsequences/status]
  verbs: [update]
- apiGroups: [furrow.dev]
  resources: [workers]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-grant-turns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-grant-turns}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
