apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: furrow-webhook
webhooks:
- name: workers.furrow.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service: {name: furrow-webhook, namespace: furrow-system, path: /workers}
  rules:
  - {apiGroups: [furrow.dev], apiVersions: [v1alpha1], resources: [workers], operations: [CREATE, UPDATE]}
  # The API server decides this, so finalizers and annotations are written even while no manager answers.
  matchConditions:
  - name: spec-changes
    expression: oldObject == null || (object.spec != oldObject.spec && !has(oldObject.metadata.deletionTimestamp))
# This stands in where the manager could not write its policy for CRDs. It fails open: a manager that is down must not block the cluster.
- name: crds.furrow.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 5
  clientConfig:
    service: {name: furrow-webhook, namespace: furrow-system, path: /crds}
  rules:
  - {apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [DELETE]}
  matchConditions:
  - name: holds-machines
    expression: >-
      oldObject.spec.group == 'machine.sapcloud.io' || oldObject.metadata.name in ['workers.furrow.dev',
      'furrowclusters.infrastructure.cluster.x-k8s.io', 'furrowmachinepools.infrastructure.cluster.x-k8s.io']
