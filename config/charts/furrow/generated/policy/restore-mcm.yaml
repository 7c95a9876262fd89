# Refuses a Managed MCM that comes from a backup. It would start before the Machines are back, and delete their VMs as orphans.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-restore-mcm
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {role: machine-controller-manager, app.kubernetes.io/managed-by: furrow}
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, replicasets], operations: [CREATE]}
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
  # Furrow creates a Deployment without a revision, and Kubernetes creates the others with an owner.
  - expression: >-
      request.kind.kind == 'Deployment' ? !object.metadata.?annotations[?'deployment.kubernetes.io/revision'].hasValue() :
      has(object.metadata.ownerReferences)
    reason: Forbidden
    message: "leave this object out of the restore: Furrow starts MCM itself, once the Machines are back and you have confirmed the adoption"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-restore-mcm
spec:
  policyName: furrow-restore-mcm
  validationActions: [Deny]
