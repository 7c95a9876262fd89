# A three-zone pool in the sandbox, which provides the kubeconfig's Secret.
apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata:
  name: shop
  namespace: default
spec:
  type: sim
  clusterID: shop
  region: north
  kubeconfigSecretRef: {name: sandbox-kubeconfig}
  pools:
  - name: general
    zones: [north-a, north-b, north-c]
    minimum: 3
    maximum: 9
    machineType: small
    machineImage: {name: linux, version: "1.0"}
    labels: {tier: web}
