# What a Managed cluster autoscaler needs beyond rbac.yaml: to read what the scheduler reads, and to tell pods why it acts.
# Leave this file out where no Worker has autoscaler.mode Managed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-target-autoscaler
rules:
- apiGroups: [""]
  resources: [namespaces, services, replicationcontrollers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, csidrivers, csistoragecapacities]
  verbs: [list, watch]
# From 1.35 on.
- apiGroups: [resource.k8s.io]
  resources: [resourceslices, resourceclaims, deviceclasses]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-target-autoscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-target-autoscaler}
subjects:
- {kind: ServiceAccount, name: furrow-target, namespace: kube-system}
