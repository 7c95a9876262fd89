# A component for the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: argocd-cm
  behavior: merge
  files:
  - resource.customizations.health.furrow.dev_Worker=health.lua
  - resource.customizations.health.furrow.dev_RolloutSequence=health.lua
  options:
    disableNameSuffixHash: true
