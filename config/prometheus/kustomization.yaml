apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: furrow-system
resources:
- rules.yaml
- monitor.yaml
