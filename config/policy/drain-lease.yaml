# Keeps MCM from draining a node and deleting its VM while Furrow empties that node. MCM takes each step of a deletion
# by writing it into the Machine's status, with the time. So a lease runs out by itself, and without a manager MCM goes on.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-drain-lease
spec:
  # A lease that cannot be read holds nothing.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machines/status], operations: [UPDATE]}
  matchConditions:
  - name: deleted
    expression: has(oldObject.metadata.deletionTimestamp)
  variables:
  - name: advances
    expression: >-
      ['Initiate node drain', 'Delete Volume Attachments', 'Initiate VM deletion'].exists(step,
      object.?status.?lastOperation.?description.orValue('').contains(step) &&
      !oldObject.?status.?lastOperation.?description.orValue('').contains(step))
  - name: now
    expression: timestamp(object.status.lastOperation.lastUpdateTime)
  - name: lease
    expression: oldObject.metadata.?annotations[?'furrow.dev/drain-lease'].orValue('')
  # Furrow has 30 seconds to notice that one of its machines was deleted.
  - name: unnoticed
    expression: >-
      variables.lease == '' && oldObject.?spec.?nodeTemplate.?metadata.?labels[?'furrow.dev/worker'].hasValue() &&
      variables.now < timestamp(oldObject.metadata.deletionTimestamp) + duration('30s')
  - name: leased
    expression: variables.lease.matches('^[0-9]{4}-') && variables.now < timestamp(variables.lease)
  validations:
  - expression: "!variables.advances || !(variables.unnoticed || variables.leased)"
    reason: Forbidden
    message: "Furrow is emptying this machine's node: run furrow why to see what it waits for, or furrow force-drain to end the drain"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-drain-lease
spec:
  policyName: furrow-drain-lease
  validationActions: [Deny]
