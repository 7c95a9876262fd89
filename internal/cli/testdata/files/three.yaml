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
  - name: db
    zones: [a]
    minimum: 1
    maximum: 1
    machineType: large
    machineImage: {name: linux, version: "1"}
    labels: {tier: gold}
  - name: batch
    minimum: 0
    maximum: 9
    machineType: small
    machineImage: {name: linux, version: "1"}
