# For the garden cluster. Refuses a Shoot that Furrow would fail after its admission. List the types that Furrow serves.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-no-in-place-updates
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [core.gardener.cloud], apiVersions: [v1beta1], resources: [shoots], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: served-by-furrow
    expression: object.spec.provider.type in ['aws']
  # A Shoot that has such a pool already can still be changed and deleted.
  - name: pools-change
    expression: oldObject == null || object.spec.provider.?workers.orValue([]) != oldObject.spec.provider.?workers.orValue([])
  variables:
  - name: inPlace
    expression: >-
      object.spec.provider.?workers.orValue([]).filter(pool,
      pool.?updateStrategy.orValue('AutoRollingUpdate') != 'AutoRollingUpdate' ||
      pool.?machineControllerManager.?inPlaceUpdateTimeout.hasValue() ||
      pool.?machineControllerManager.?disableHealthTimeout.orValue(false))
  validations:
  - expression: variables.inPlace.size() == 0
    messageExpression: >-
      'spec.provider.workers: pool ' + string(variables.inPlace[0].name) + ' asks for in-place updates, which Furrow does not make: set updateStrategy to AutoRollingUpdate'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-no-in-place-updates
spec:
  policyName: furrow-no-in-place-updates
  validationActions: [Deny]
