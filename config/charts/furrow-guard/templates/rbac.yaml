apiVersion: v1
kind: ServiceAccount
metadata:
  name: furrow-guard
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: furrow-guard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: furrow-guard
  labels:
    app.kubernetes.io/name: furrow-guard
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # A pod that lingers is charged to its budget when it leaves its Services.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # The admission plugin OwnerReferencesPermissionEnforcement asks for these two of whoever changes a
  # pod's owner. The guard uses neither.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [apps]
    resources: [replicasets/finalizers]
    verbs: [update]
  {{- if not .Values.certManager.enabled }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [furrow-guard]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: furrow-guard
  labels:
    app.kubernetes.io/name: furrow-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: furrow-guard
subjects:
  - kind: ServiceAccount
    name: furrow-guard
    namespace: "{{ .Release.Namespace }}"
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: furrow-guard
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: furrow-guard
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [furrow-guard-cert]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: furrow-guard
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: furrow-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: furrow-guard
subjects:
  - kind: ServiceAccount
    name: furrow-guard
    namespace: "{{ .Release.Namespace }}"
{{- end }}
