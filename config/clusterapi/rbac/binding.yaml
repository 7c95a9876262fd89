apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-cluster-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-cluster-api}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
