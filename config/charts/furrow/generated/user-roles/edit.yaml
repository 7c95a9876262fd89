# This is not part of edit or admin, because a Worker reaches further than they do. See docs/install.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-edit
rules:
- apiGroups: [furrow.dev]
  resources: [workers]
  verbs: [get, list, watch, create, update, patch, delete]
