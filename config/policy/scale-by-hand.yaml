# Refuses the changes of size by hand that MCM would act on before Furrow could undo them.
# Furrow, MCM and the autoscaler do not go through kubectl or the scale subresource, or they keep within the bounds.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-scaling
spec:
  # Without the CRD of its parameter, a policy that failed closed would refuse every request that it matches.
  failurePolicy: Ignore
  paramKind: {apiVersion: furrow.dev/v1alpha1, kind: Worker}
  matchConstraints:
    resourceRules:
    - apiGroups: [machine.sapcloud.io]
      apiVersions: [v1alpha1]
      resources: [machinedeployments, machinedeployments/scale, machinesets, machinesets/scale]
      operations: [UPDATE]
    - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, deployments/scale], operations: [UPDATE]}
  matchConditions:
  - name: by-hand
    expression: request.?subResource.orValue('') == 'scale' || request.options.?fieldManager.orValue('').startsWith('kubectl')
  variables:
  - name: from
    expression: oldObject.spec.?replicas.orValue(0)
  - name: to
    expression: object.spec.?replicas.orValue(0)
  - name: groups
    expression: params.?status.?machineDeployments.orValue([])
  - name: mcm
    expression: params.spec.machineController
  - name: keptOff
    expression: >-
      variables.mcm.?stopped.orValue(false) || params.?status.?conditions.orValue([]).exists(c,
      c.type == 'Stalled' && c.reason in ['AdoptionPending', 'AdoptionRefused', 'VMsWithoutMachines'])
  validations:
  - expression: >-
      request.resource.resource != 'machinedeployments' || variables.to >= variables.from ||
      !variables.groups.exists(g, g.name == request.name && variables.to < g.?minimum.orValue(0))
    reason: Forbidden
    messageExpression: >-
      'MachineDeployment ' + request.name + ' would fall below its share of the pool\'s minimum: lower that in Worker ' +
      params.metadata.name + ', or set spec.hibernated there to remove every machine'
  - expression: >-
      request.resource.resource != 'machinesets' || variables.to >= variables.from ||
      !variables.groups.exists(g, request.name.startsWith(g.name + '-'))
    reason: Forbidden
    messageExpression: >-
      'MCM would drain the machines of MachineSet ' + request.name + ', and then create them again: shrink the pool in Worker ' + params.metadata.name
  - expression: >-
      request.resource.resource != 'deployments' || variables.mcm.mode != 'Managed' || request.name != variables.mcm.deploymentName ||
      variables.to <= variables.from || variables.to == 1 && !variables.keptOff
    reason: Forbidden
    messageExpression: >-
      'an MCM that Furrow has not started may delete serving VMs as orphans: to start it, clear spec.machineController.stopped in Worker ' +
      params.metadata.name + ', or do what `furrow why -n ' + request.namespace + '` says. It never has more than one replica'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-scaling
spec:
  policyName: furrow-scaling
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# Gardener's autoscaler knows a zone's maximum only as that of one MachineDeployment, so it does not count the machines on the fallbacks.
# Furrow would take each extra machine back, and the autoscaler would order it again. A refusal makes it back off instead.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-zone-maximum
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: furrow.dev/v1alpha1, kind: Worker}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: furrow.dev/worker, operator: Exists}]
    resourceRules:
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machinedeployments], operations: [UPDATE]}
  matchConditions:
  - name: grows
    expression: object.spec.?replicas.orValue(0) > oldObject.spec.?replicas.orValue(0)
  # Furrow grows a full zone only for a step that it records, or after a request or an edit of the Worker.
  - name: not-furrows
    expression: >-
      params.?status.?observedGeneration.orValue(0) == params.metadata.generation &&
      !oldObject.metadata.?annotations[?'furrow.dev/size'].hasValue() &&
      object.metadata.?annotations[?'furrow.dev/progress'].orValue('') == oldObject.metadata.?annotations[?'furrow.dev/progress'].orValue('')
  validations:
  - expression: >-
      !params.?status.?machineDeployments.orValue([]).exists(g,
      g.name == request.name && g.?onOthers.orValue(0) > 0 && object.spec.replicas > g.maximum - g.onOthers)
    reason: Forbidden
    messageExpression: >-
      'with the machines on its fallbacks, the zone of MachineDeployment ' + request.name + ' is at its share of the pool\'s maximum: raise that in Worker ' + params.metadata.name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-zone-maximum
spec:
  policyName: furrow-zone-maximum
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
