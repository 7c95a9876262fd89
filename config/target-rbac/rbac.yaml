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
# Holds the next Role to bootstrap tokens. It comes first, so that the Role is never without it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-bootstrap-tokens
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE, DELETE]}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: kube-system}
  matchConditions:
  - name: furrows-account
    expression: request.userInfo.username == 'system:serviceaccount:kube-system:furrow-target'
  validations:
  - expression: >-
      [object, oldObject].all(secret, secret == null ||
      secret.type == 'bootstrap.kubernetes.io/token' && secret.metadata.name.startsWith('bootstrap-token-'))
    reason: Forbidden
    message: "this account may write no Secrets but bootstrap tokens: use an account of your own"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-bootstrap-tokens
spec:
  policyName: furrow-bootstrap-tokens
  validationActions: [Deny]
---
# MCM mints a bootstrap token for each machine. Their names are not known in
# advance, so RBAC cannot narrow this to them.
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
---
# MCM deletes the Machine of a deleted Node, and so `kubectl delete nodes --all` would drain a whole pool at once.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-nodes
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: furrow.dev/worker, operator: Exists}]
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [DELETE]}
  matchConditions:
  # MCM, Cluster API and the cloud's controllers delete single Nodes, with no propagation policy. kubectl always states one.
  - name: by-hand
    expression: has(request.options.propagationPolicy) || request.?name.orValue('') == ''
  - name: not-on-purpose
    expression: >-
      !has(oldObject.metadata.deletionTimestamp) &&
      oldObject.metadata.?annotations[?'furrow.dev/allow-deletion'].orValue('') != 'true'
  validations:
  - expression: >-
      oldObject.?spec.?unschedulable.orValue(false) ||
      !oldObject.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    reason: Forbidden
    messageExpression: >-
      'Node ' + oldObject.metadata.name + ' serves, and its VM would be deleted with no replacement ready: run `furrow replace node/' +
      oldObject.metadata.name + ' -A`. To delete it anyway, run kubectl drain first, or annotate it with furrow.dev/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-nodes
spec:
  policyName: furrow-nodes
  validationActions: [Deny]
