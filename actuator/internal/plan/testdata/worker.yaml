# Every field that rolls, and every way in which a name is made. Do not edit: the golden files rest on it.
apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata: {name: shop, namespace: shop, uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11}
spec:
  type: sim
  clusterID: shop
  region: north
  secretRef: {name: cloud}
  kubeconfigSecretRef: {name: kubeconfig}
  pools:
  - name: general
    zones: [north-a, north-b]
    minimum: 2
    maximum: 4
    machineType: small
    machineImage: {name: linux, version: "1.0"}
  - name: Batch_GPU
    zones: [a-zone-with-a-name-that-is-far-too-long-for-a-vm]
    minimum: 1
    maximum: 1
    machineType: large
    capacityType: Spot
    fallbacks: [{capacityType: OnDemand}]
    architecture: arm64
    machineImage: {name: linux, version: "1.0", id: image-1}
    kubernetesVersion: 1.34.3
    volume: {type: ssd, size: 50Gi, encrypted: true}
    dataVolumes: [{name: logs, size: 10G}, {name: data, type: ssd, size: 100Gi}]
    providerConfig: {tags: {team: data}}
    userDataSecretRef: {name: boot, key: value}
    labels: {tier: batch}
    taints: [{key: gpu, effect: NoSchedule}]
    rollout: {trigger: first}
  - {name: no-zones, minimum: 0, maximum: 0, machineType: small, machineImage: {id: image-2}}
