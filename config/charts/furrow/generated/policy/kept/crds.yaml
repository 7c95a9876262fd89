# Refuses to delete the CRDs that machines depend on. A policy cannot see whether any namespace
# has machines, so no kustomization lists this one: the manager creates it while there are some.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-crds
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: [DELETE]
  matchConditions:
  - name: not-on-purpose
    expression: >-
      !has(oldObject.metadata.deletionTimestamp) &&
      oldObject.metadata.?annotations[?'furrow.dev/allow-deletion'].orValue('') != 'true'
  validations:
  - expression: >-
      !(oldObject.metadata.name in ['workers.furrow.dev', 'machineclasses.machine.sapcloud.io',
      'machinedeployments.machine.sapcloud.io', 'machinesets.machine.sapcloud.io', 'machines.machine.sapcloud.io'])
    reason: Forbidden
    message: >-
      Furrow's machines need this CRD, and their VMs would be deleted with it: delete every Worker first, and any orphaned MachineDeployment.
      To delete it anyway, annotate it with furrow.dev/allow-deletion=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-crds
spec:
  policyName: furrow-crds
  validationActions: [Deny]
