# A component that takes the webhook's certificate from cert-manager. List it under `components` beside config/default.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- certificate.yaml
patches:
- target: {name: furrow-webhook-cert}
  patch: |
    {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
- target: {kind: ValidatingWebhookConfiguration, name: furrow-webhook}
  patch: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata:
      name: furrow-webhook
      annotations: {cert-manager.io/inject-ca-from: furrow-system/furrow-webhook}
- target: {kind: Deployment, name: furrow-manager}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --webhook-cert-dir=/etc/furrow/tls}
    - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: tls, mountPath: /etc/furrow/tls, readOnly: true}}
    - {op: add, path: /spec/template/spec/volumes/-, value: {name: tls, secret: {secretName: furrow-webhook-tls}}}
