# These kinds name Secrets and hold none. Kubernetes passes what view has on to edit and admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [furrow.dev]
  resources: [workers, rolloutsequences]
  verbs: [get, list, watch]
- apiGroups: [machine.sapcloud.io]
  resources: [machineclasses, machinedeployments, machinesets, machines]
  verbs: [get, list, watch]
