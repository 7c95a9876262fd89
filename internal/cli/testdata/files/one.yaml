apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata:
  name: shop
spec:
  type: sim
  clusterID: shop
  region: north
  machineController: {mode: External, stuckAfter: 0s}
  pools:
  - name: web
    zones: [a, b]
    minimum: 2
    maximum: 6
    machineType: small
    machineImage: {name: linux, version: "1"}
