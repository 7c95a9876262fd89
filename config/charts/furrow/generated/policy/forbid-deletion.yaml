# Enforces deletionPolicy: Forbid in the API server, whether or not a manager runs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-forbid-deletion
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [furrow.dev], apiVersions: [v1alpha1], resources: [workers], operations: [DELETE]}
  validations:
  # In a namespace that is going, a refusal saves nothing. The finalizer keeps the Worker there, and its status lists the VMs.
  - expression: oldObject.spec.deletionPolicy != 'Forbid' || has(namespaceObject.metadata.deletionTimestamp)
    reason: Forbidden
    message: "spec.deletionPolicy is Forbid: set it to Delete to remove the machines with the Worker, or to Orphan to keep them"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-forbid-deletion
spec:
  policyName: furrow-forbid-deletion
  validationActions: [Deny]
