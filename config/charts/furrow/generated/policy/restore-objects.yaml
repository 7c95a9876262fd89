# Refuses the objects of a backup, or of `furrow render`, that would cost VMs if they were created as they are.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-restore
spec:
  # These kinds also serve others than Furrow.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machines, machinesets], operations: [CREATE]}
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machineclasses, machinedeployments], operations: [CREATE, UPDATE]}
  variables:
  - name: owned
    expression: has(object.metadata.ownerReferences)
  validations:
  # MCM creates a Machine without a provider ID, and a MachineSet without its finalizer.
  - expression: >-
      !variables.owned || !(request.kind.kind == 'Machine' ?
      object.spec.?providerID.orValue('') != '' && object.spec.?nodeTemplate.?metadata.?labels[?'furrow.dev/worker'].hasValue() :
      request.kind.kind == 'MachineSet' && has(object.metadata.finalizers) && object.metadata.?annotations[?'furrow.dev/owner-uid'].hasValue())
    reason: Forbidden
    message: "restore this object without its ownerReferences: they hold UIDs that are gone, so Kubernetes would delete it, and MCM its VMs"
  - expression: object.metadata.?annotations[?'furrow.dev/owner-uid'].orValue('none') != ''
    reason: Forbidden
    message: "this is the output of `furrow render`, which is for reading: apply the Worker instead"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-restore
spec:
  policyName: furrow-restore
  validationActions: [Deny]
