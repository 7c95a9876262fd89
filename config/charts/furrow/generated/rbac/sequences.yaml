# Every manager that serves Workers in a RolloutSequence reads the sequences.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-follow-sequences
rules:
- apiGroups: [furrow.dev]
  resources: [rolloutsequences]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-follow-sequences
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-follow-sequences}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
