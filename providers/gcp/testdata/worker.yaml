apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata: {name: shop, namespace: shop}
spec:
  type: gcp
  clusterID: shop
  region: europe-west1
  secretRef: {name: cloud}
  providerConfig:
    subnetwork: nodes
    networkTags: [node]
    labels: {team: shop, tier: any}
  pools:
  - name: plain
    zones: [europe-west1-b, europe-west1-c]
    machineType: n2-standard-4
    machineImage: {id: projects/shop/global/images/node-1}
  - name: overrides
    zones: [europe-west1-b]
    machineType: c3-standard-8
    machineImage: {id: projects/shop/global/images/node-1}
    volume: {type: hyperdisk-balanced, size: 80Gi, encrypted: true}
    dataVolumes:
    - {name: cache, type: local-ssd, size: 375Gi}
    - {name: data, type: pd-ssd, size: 200Gi}
    providerConfig:
      network: edge
      subnetwork: edge-nodes
      externalIP: true
      canIpForward: true
      aliasIPRange: {size: /24, subnetworkRangeName: pods}
      ipv6AccessType: INTERNAL
      networkTags: [edge, node]
      serviceAccount: {email: edge@shop.iam.gserviceaccount.com, scopes: ["https://www.googleapis.com/auth/compute.readonly"]}
      labels: {tier: edge}
      metadata: {enable-oslogin: "TRUE", block-project-ssh-keys: "FALSE"}
      diskEncryption:
        kmsKeyName: projects/shop/locations/europe-west1/keyRings/nodes/cryptoKeys/disks
        kmsKeyServiceAccount: kms@shop.iam.gserviceaccount.com
      secureBoot: true
      volume: {provisionedIops: 4000, provisionedThroughput: 200, storagePool: projects/shop/zones/europe-west1-b/storagePools/main}
      dataVolumes:
      - {name: cache, interface: SCSI}
      - {name: data, sourceImage: projects/shop/global/images/seed}
      diskOrder: [data, cache]
      onHostMaintenance: TERMINATE
      minCpuPlatform: Intel Sapphire Rapids
      nestedVirtualization: true
  - name: spot
    zones: [europe-west1-b]
    machineType: t2a-standard-4
    architecture: arm64
    capacityType: Spot
    fallbacks: [{capacityType: OnDemand}]
    machineImage: {id: projects/shop/global/images/node-arm-1}
  - name: attached-gpu
    zones: [europe-west1-b]
    machineType: n1-standard-8
    machineImage: {id: projects/shop/global/images/node-1}
    providerConfig:
      gpu: {acceleratorType: nvidia-tesla-t4, count: 2}
  - name: built-in-gpu
    zones: [europe-west1-b]
    machineType: g2-standard-8
    machineImage: {id: projects/shop/global/images/node-1}
