# Refuses the edits of a Worker that lift a stop in passing, or that let go of VMs without saying so.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-workers
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [furrow.dev], apiVersions: [v1alpha1], resources: [workers], operations: [UPDATE]}
  variables:
  - name: tool
    expression: request.options.?fieldManager.orValue('')
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: oldAnnotations
    expression: oldObject.metadata.?annotations.orValue({})
  # A file may lift a pause that an earlier version of it has set.
  - name: fileHadPause
    expression: variables.oldAnnotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains('"paused":true')
  validations:
  - expression: >-
      variables.tool in ['furrow-cli', 'kubectl-annotate', 'kubectl-edit', 'kubectl-patch'] ||
      variables.oldAnnotations.all(key, !key.startsWith('pause.furrow.dev/') || key in variables.annotations)
    reason: Forbidden
    message: "this would lift a pause that a person has set: use kubectl apply, which keeps it, or run `furrow resume` first"
  # Both replace the whole list of pools.
  - expression: >-
      !(variables.tool in ['kubectl-client-side-apply', 'kubectl-replace']) || variables.fileHadPause ||
      oldObject.spec.?pools.orValue([]).all(old, !old.rollout.?paused.orValue(false) || ('pause.furrow.dev/' + old.name) in variables.annotations ||
      object.spec.?pools.orValue([]).all(pool, pool.name != old.name || has(pool.rollout.paused)))
    reason: Forbidden
    message: "this would drop a rollout.paused that was set in the cluster: run `furrow pause` to keep the pause through every apply, or `furrow resume` to lift it"
  - expression: >-
      variables.tool != 'kubectl-replace' ||
      (!oldObject.spec.?suspend.orValue(false) || has(object.spec.suspend)) &&
      (!oldObject.spec.?hibernated.orValue(false) || has(object.spec.hibernated)) &&
      (!oldObject.spec.machineController.?stopped.orValue(false) || has(object.spec.machineController.stopped))
    reason: Forbidden
    message: "this would drop suspend, hibernated or machineController.stopped: use kubectl apply, which keeps them, or state them as false"
  - expression: variables.tool != 'kubectl-replace' || oldObject.spec.?evacuatedZones.orValue([]).size() == 0 || has(object.spec.evacuatedZones)
    reason: Forbidden
    message: "this would drop evacuatedZones, and send machines back there: use kubectl apply, which keeps it, or run `furrow evacuate ZONE --undo` first"
  - expression: >-
      !('clusterapi.furrow.dev/move' in variables.annotations) || object.spec.machineController.?stopped.orValue(false)
    reason: Forbidden
    message: >-
      this Worker was stopped for a move, and its MCM would delete the VMs that the moved Cluster creates.
      If the Cluster stays, remove the annotation clusterapi.furrow.dev/move from its FurrowCluster or, if that is gone, from this Worker
  - expression: >-
      !variables.tool.startsWith('kubectl') || !has(oldObject.metadata.deletionTimestamp) || object.spec.deletionPolicy == 'Orphan' ||
      !('furrow.dev/worker' in oldObject.metadata.?finalizers.orValue([])) || 'furrow.dev/worker' in object.metadata.?finalizers.orValue([])
    reason: Forbidden
    message: "without its finalizer the Worker would go and its VMs would stay: see `furrow why` for what it waits for, or set spec.deletionPolicy to Orphan to keep the VMs"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-workers
spec:
  policyName: furrow-workers
  validationActions: [Deny]
