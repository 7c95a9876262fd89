# Stands in for a control plane provider. The stories write its status with the object.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hostedcontrolplanes.controlplane.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1
    clusterctl.cluster.x-k8s.io: ""
spec:
  group: controlplane.cluster.x-k8s.io
  names: {kind: HostedControlPlane, plural: hostedcontrolplanes}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hostedcontrolplanetemplates.controlplane.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1
spec:
  group: controlplane.cluster.x-k8s.io
  names: {kind: HostedControlPlaneTemplate, plural: hostedcontrolplanetemplates}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# The kubeadm bootstrap provider reads a control plane's version.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hosted-control-plane-reader
rules:
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: [hostedcontrolplanes]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hosted-control-plane-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hosted-control-plane-reader}
subjects:
- {kind: ServiceAccount, name: capi-kubeadm-bootstrap-manager, namespace: capi-kubeadm-bootstrap-system}
