# Refuses a manifest that changes a FurrowMachinePool's list of Nodes. Cluster API deletes, undrained, a Node that leaves it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-pools
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: ["*"], resources: [furrowmachinepools], operations: [UPDATE]}
  variables:
  - name: tool
    expression: request.options.?fieldManager.orValue('')
  validations:
  - expression: >-
      !(variables.tool.startsWith('kubectl') || variables.tool in ['helm', 'helm-controller', 'kustomize-controller', 'argocd-controller']) ||
      object.spec.?providerIDList.orValue([]) == oldObject.spec.?providerIDList.orValue([])
    reason: Forbidden
    message: "spec.providerIDList is Furrow's, and Cluster API deletes a Node that leaves it: apply a manifest without that field, and scale the MachinePool to remove Nodes"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-pools
spec:
  policyName: furrow-pools
  validationActions: [Deny]
