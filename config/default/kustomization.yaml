# The same installation as the chart with its default values. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../crd
- ../rbac
- ../policy
- ../manager
- ../webhook
- ../user-roles
