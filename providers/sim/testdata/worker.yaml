apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata: {name: shop}
spec:
  type: sim
  clusterID: shop
  region: north
  providerConfig: {tags: {team: shop}}
  pools:
  - name: general
    zones: [north-a]
    minimum: 1
    maximum: 1
    machineType: small
    machineImage: {name: linux, version: "1.0"}
    volume: {type: ssd, size: 50Gi}
    providerConfig: {tags: {tier: web}}
