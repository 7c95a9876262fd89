# For the garden cluster. Take Worker/aws out of provider-aws's registration first: see docs/gardener.md.
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata:
  name: furrow
  annotations:
    security.gardener.cloud/pod-security-enforce: baseline
spec:
  resources:
  - {kind: Worker, type: aws, primary: true}
  deployment:
    deploymentRefs:
    - name: furrow
