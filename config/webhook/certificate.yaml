# The manager keeps its certificate here, and writes the CA into its webhooks.
apiVersion: v1
kind: Secret
metadata:
  name: furrow-webhook-cert
  namespace: furrow-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: furrow-webhook-cert
  namespace: furrow-system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [furrow-webhook-cert]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: furrow-webhook-cert
  namespace: furrow-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: furrow-webhook-cert}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-webhook-cert
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [furrow-webhook]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-webhook-cert
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: furrow-webhook-cert}
subjects:
- {kind: ServiceAccount, name: furrow-manager, namespace: furrow-system}
