# What the manager needs for --gardener-worker-types, beyond config/rbac.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-gardener
rules:
- apiGroups: [extensions.gardener.cloud]
  resources: [workers]
  verbs: [get, list, watch, patch]
- apiGroups: [extensions.gardener.cloud]
  resources: [workers/status]
  verbs: [patch]
- apiGroups: [extensions.gardener.cloud]
  resources: [clusters]
  verbs: [get, list, watch]
# Its role in each Shoot.
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  verbs: [create]
- apiGroups: [resources.gardener.cloud]
  resources: [managedresources]
  resourceNames: [furrow-shoot-access]
  verbs: [get, patch, delete]
# Whether the provider extension's worker controller runs.
- apiGroups: [""]
  resources: [pods]
  verbs: [watch]
- apiGroups: [furrow.dev]
  resources: [workers]
  verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-gardener
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-gardener}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: furrow-gardener-heartbeat
  namespace: furrow-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [gardener-extension-heartbeat]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: furrow-gardener-heartbeat
  namespace: furrow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: furrow-gardener-heartbeat}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
