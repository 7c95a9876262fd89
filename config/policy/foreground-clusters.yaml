# Refuses to delete a Cluster in the foreground. Its control plane would go together with its pools, and MCM cannot delete VMs without it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-clusters
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [cluster.x-k8s.io], apiVersions: ["*"], resources: [clusters], operations: [DELETE]}
  validations:
  - expression: request.options.?propagationPolicy.orValue('') != 'Foreground' || oldObject.?spec.?infrastructureRef.?kind.orValue('') != 'FurrowCluster'
    reason: Forbidden
    message: "a foreground deletion takes the control plane before the VMs are deleted: use the background cascade, which is kubectl's default"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-clusters
spec:
  policyName: furrow-clusters
  validationActions: [Deny]
