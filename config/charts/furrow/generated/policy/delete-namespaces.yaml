# Refuses to delete a namespace that holds a Worker: its MCM would stop before it has deleted the VMs.
# The policy is evaluated once for each Worker in that namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-namespaces
spec:
  # Without the CRD of its parameter, a policy that failed closed would refuse every request that it matches.
  failurePolicy: Ignore
  paramKind: {apiVersion: furrow.dev/v1alpha1, kind: Worker}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  matchConditions:
  - name: not-on-purpose
    expression: >-
      !has(oldObject.metadata.deletionTimestamp) &&
      oldObject.metadata.?annotations[?'furrow.dev/allow-deletion'].orValue('') != 'true'
  validations:
  - expression: "false"
    reason: Forbidden
    messageExpression: >-
      'namespace ' + oldObject.metadata.name + ' holds Worker ' + params.metadata.name + ', ' +
      (has(params.metadata.deletionTimestamp) ? 'whose MCM is still deleting its VMs: wait until the Worker is gone' :
      params.spec.deletionPolicy == 'Forbid' ? 'whose deletionPolicy is Forbid: change that and delete the Worker first' :
      'whose MCM would stop before it has deleted the VMs: delete the Worker first') +
      '. To delete it anyway, annotate it with furrow.dev/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-namespaces
spec:
  policyName: furrow-namespaces
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
