apiVersion: v1
kind: Namespace
metadata:
  name: furrow-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: furrow-manager
  namespace: furrow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-manager}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: furrow-leader-election
  namespace: furrow-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: furrow-leader-election
  namespace: furrow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: furrow-leader-election}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
