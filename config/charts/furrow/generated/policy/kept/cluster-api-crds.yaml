# Refuses to delete the CRDs whose objects own a Cluster's pools. The manager creates this policy while a Cluster has a Worker.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-cluster-api-crds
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
      !(oldObject.metadata.name in ['clusters.cluster.x-k8s.io', 'machinepools.cluster.x-k8s.io', 'machines.cluster.x-k8s.io',
      'furrowclusters.infrastructure.cluster.x-k8s.io', 'furrowmachinepools.infrastructure.cluster.x-k8s.io'])
    reason: Forbidden
    message: >-
      a Worker belongs to a Cluster, whose machines would be deleted with this CRD: delete every FurrowMachinePool and FurrowCluster first.
      To delete it anyway, annotate it with furrow.dev/allow-deletion=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-cluster-api-crds
spec:
  policyName: furrow-cluster-api-crds
  validationActions: [Deny]
