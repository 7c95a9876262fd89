# Refuses to delete a namespace that holds machines of Furrow's, even if their Worker has orphaned them.
# The policy is evaluated once for each such MachineDeployment in that namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-orphans
spec:
  # Without the CRD of its parameter, a policy that failed closed would refuse every request that it matches.
  failurePolicy: Ignore
  paramKind: {apiVersion: machine.sapcloud.io/v1alpha1, kind: MachineDeployment}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  matchConditions:
  - name: not-on-purpose
    expression: >-
      !has(oldObject.metadata.deletionTimestamp) &&
      oldObject.metadata.?annotations[?'furrow.dev/allow-deletion'].orValue('') != 'true'
  # gardenlet removes a Shoot's namespace after a migration or a forced deletion, and means to leave the VMs.
  - name: not-a-shoot
    expression: oldObject.metadata.?labels[?'gardener.cloud/role'].orValue('') != 'shoot'
  validations:
  - expression: has(params.metadata.deletionTimestamp) || params.spec.?replicas.orValue(0) == 0
    reason: Forbidden
    messageExpression: >-
      'namespace ' + oldObject.metadata.name + ' holds MachineDeployment ' + params.metadata.name +
      ', whose VMs would be left behind: delete the Worker first or, if that is gone, the MachineDeployments' +
      '. To delete it anyway, annotate it with furrow.dev/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-orphans
spec:
  policyName: furrow-orphans
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions: [{key: furrow.dev/worker, operator: Exists}]
    parameterNotFoundAction: Allow
