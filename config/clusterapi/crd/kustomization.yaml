apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- infrastructure.cluster.x-k8s.io_furrowclusters.yaml
- infrastructure.cluster.x-k8s.io_furrowclustertemplates.yaml
- infrastructure.cluster.x-k8s.io_furrowmachinepools.yaml
- infrastructure.cluster.x-k8s.io_furrowmachinepooltemplates.yaml
- infrastructure.cluster.x-k8s.io_furrowmachines.yaml
# Deleting these deletes every machine, so Flux and Argo CD must never do it.
commonAnnotations:
  kustomize.toolkit.fluxcd.io/prune: disabled
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
