apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
- availability.yaml
- metrics.yaml
configMapGenerator:
- name: furrow-manager
  namespace: furrow-system
  files: [config.yaml]
images:
- name: ghcr.io/furrow-dev/furrow
  newTag: v0.1.0
