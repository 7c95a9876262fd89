# Refuses to delete a Worker's MachineDeployments, MachineSets and serving Machines by hand: MCM would drain them all at once.
# It applies only while the namespace has a Worker that is not being deleted.
#
# Accounts differ from one installation to the next, so controllers are told from people by their requests.
# Furrow and the garbage collector name the UID of what they delete. MCM deletes single objects, with no options.
# kubectl and the tools that are built like it state a propagation policy, and no UID.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-machines
spec:
  # Without the CRD of its parameter, a policy that failed closed would refuse every request that it matches.
  failurePolicy: Ignore
  paramKind: {apiVersion: furrow.dev/v1alpha1, kind: Worker}
  matchConstraints:
    resourceRules:
    - {apiGroups: [machine.sapcloud.io], apiVersions: [v1alpha1], resources: [machinedeployments, machinesets, machines], operations: [DELETE]}
  matchConditions:
  - name: not-on-purpose
    expression: >-
      !has(oldObject.metadata.deletionTimestamp) &&
      oldObject.metadata.?annotations[?'furrow.dev/allow-deletion'].orValue('') != 'true'
  - name: names-no-uid
    expression: "!request.options.?preconditions.?uid.hasValue()"
  - name: worker-stays
    expression: "!has(params.metadata.deletionTimestamp)"
  variables:
  - name: likeMCM
    expression: request.?name.orValue('') != '' && !has(request.options.propagationPolicy) && request.kind.kind != 'MachineDeployment'
  - name: machine
    expression: "request.kind.kind == 'Machine' ? oldObject.spec : oldObject.spec.template.spec"
  - name: furrows
    expression: variables.machine.?nodeTemplate.?metadata.?labels[?'furrow.dev/worker'].hasValue() || oldObject.metadata.?labels[?'furrow.dev/worker'].hasValue()
  # A restored Machine has a VM, and no status yet.
  - name: serves
    expression: >-
      request.kind.kind != 'Machine' ? oldObject.spec.?replicas.orValue(0) > 0 :
      oldObject.spec.?providerID.orValue('') != '' && oldObject.?status.?currentStatus.?phase.orValue('') in ['', 'Running']
  validations:
  - expression: variables.likeMCM || !variables.furrows || !variables.serves || has(namespaceObject.metadata.deletionTimestamp)
    reason: Forbidden
    messageExpression: >-
      request.kind.kind + ' ' + oldObject.metadata.name + ' serves Worker ' + params.metadata.name +
      ', and would be drained with no replacement ready: ' +
      (request.kind.kind == 'Machine' ? 'run `furrow replace ' + oldObject.metadata.name + ' -n ' + request.namespace + '`' :
      'shrink or remove its pool in the Worker, or run `furrow restart` for new machines') +
      '. To delete it anyway, annotate it with furrow.dev/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-machines
spec:
  policyName: furrow-machines
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
