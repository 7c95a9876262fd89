---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-manager
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
  - list
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - furrow-kept-cluster-api-crds
  - furrow-kept-crds
  - furrow-kept-forbid-deletion
  - furrow-kept-machines
  - furrow-kept-namespaces
  - furrow-kept-orphans
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs:
  - create
  - delete
  - get
  - patch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - create
  - delete
  - list
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - machine-controller
  - machine-controller-manager
  resources:
  - leases
  verbs:
  - delete
  - get
  - update
- apiGroups:
  - furrow.dev
  resources:
  - workers
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - furrow.dev
  resources:
  - workers/status
  verbs:
  - patch
  - update
- apiGroups:
  - machine.sapcloud.io
  resources:
  - machineclasses
  - machinedeployments
  - machines
  - machinesets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - machine.sapcloud.io
  resources:
  - machinedeployments/finalizers
  - machinesets/finalizers
  verbs:
  - update
- apiGroups:
  - machine.sapcloud.io
  resources:
  - machinedeployments/status
  - machines/status
  - machinesets/status
  verbs:
  - patch
  - update
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
