# The least that MCM and Furrow need in the cluster that the nodes join.
# A Worker's kubeconfig authenticates as this ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: furrow-target
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-target
rules:
# Labels, taints and cordons; a Node is deleted with its VM.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, update, patch, delete]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [update, patch]
# Drains.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, delete]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
# A drain waits for volumes to detach.
- apiGroups: [""]
  resources: [persistentvolumes, persistentvolumeclaims]
  verbs: [get, list, watch]
- apiGroups: [storage.k8s.io]
  resources: [volumeattachments]
  verbs: [get, list, watch, delete]
# The startup gate.
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get]
# This namespace's UID tells one cluster from another.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-target
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-target}
subjects:
- {kind: ServiceAccount, name: furrow-target, namespace: kube-system}
---
# MCM mints a bootstrap token for each machine. Their names are not known in
# advance, so this cannot be narrowed to them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: furrow-bootstrap-tokens
  namespace: kube-system
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: furrow-bootstrap-tokens
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: furrow-bootstrap-tokens}
subjects:
- {kind: ServiceAccount, name: furrow-target, namespace: kube-system}
