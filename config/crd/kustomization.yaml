apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/furrow.dev_rolloutsequences.yaml
- bases/furrow.dev_workers.yaml
- mcm/machine.sapcloud.io_machineclasses.yaml
- mcm/machine.sapcloud.io_machinedeployments.yaml
- mcm/machine.sapcloud.io_machines.yaml
- mcm/machine.sapcloud.io_machinesets.yaml
# Deleting these deletes every machine, so Flux and Argo CD must never do it.
commonAnnotations:
  kustomize.toolkit.fluxcd.io/prune: disabled
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
# And this lets `kubectl delete` leave them out.
labels:
- pairs: {furrow.dev/keep: "true"}
