apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- delete-machines.yaml
- delete-namespaces.yaml
- delete-orphans.yaml
- drain-lease.yaml
- edit-pools.yaml
- edit-workers.yaml
- empty-values.yaml
- forbid-deletion.yaml
- foreground-clusters.yaml
- restore-mcm.yaml
- restore-objects.yaml
- scale-by-hand.yaml
