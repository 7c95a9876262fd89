---
capacity:
  ephemeral-storage: 50Gi
group: sample/general/n2-standard-4/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
    labels:
      team: shop
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
  machineType: n2-standard-4
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: shop-nodes
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: MIGRATE
    preemptible: false
  serviceAccounts:
  - email: shop-nodes@my-project.iam.gserviceaccount.com
    scopes:
    - https://www.googleapis.com/auth/cloud-platform
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - shop-node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
group: sample/batch/n2-standard-4/Spot
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
    labels:
      team: shop
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
  machineType: n2-standard-4
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: shop-nodes
  region: europe-west1
  scheduling:
    automaticRestart: false
    onHostMaintenance: TERMINATE
    preemptible: true
  serviceAccounts:
  - email: shop-nodes@my-project.iam.gserviceaccount.com
    scopes:
    - https://www.googleapis.com/auth/cloud-platform
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - shop-node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
group: sample/batch/n2-standard-4/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
    labels:
      team: shop
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
  machineType: n2-standard-4
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: shop-nodes
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: MIGRATE
    preemptible: false
  serviceAccounts:
  - email: shop-nodes@my-project.iam.gserviceaccount.com
    scopes:
    - https://www.googleapis.com/auth/cloud-platform
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - shop-node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
group: test/plain/n2-standard-4/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/shop/global/images/node-1
    labels:
      team: shop
      tier: any
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
    tier: any
  machineType: n2-standard-4
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: nodes
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: MIGRATE
    preemptible: false
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 80Gi
group: test/overrides/c3-standard-8/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  advancedMachineFeatures:
    enableNestedVirtualization: true
  canIpForward: true
  disks:
  - autoDelete: true
    boot: true
    encryption:
      kmsKeyName: projects/shop/locations/europe-west1/keyRings/nodes/cryptoKeys/disks
      kmsKeyServiceAccount: kms@shop.iam.gserviceaccount.com
    image: projects/shop/global/images/node-1
    labels:
      team: shop
      tier: edge
    provisionedIops: 4000
    provisionedThroughput: 200
    sizeGb: 80
    storagePool: projects/shop/zones/europe-west1-b/storagePools/main
    type: hyperdisk-balanced
  - autoDelete: true
    boot: false
    encryption:
      kmsKeyName: projects/shop/locations/europe-west1/keyRings/nodes/cryptoKeys/disks
      kmsKeyServiceAccount: kms@shop.iam.gserviceaccount.com
    image: projects/shop/global/images/seed
    labels:
      team: shop
      tier: edge
    sizeGb: 200
    type: pd-ssd
  - autoDelete: true
    boot: false
    interface: SCSI
    type: SCRATCH
  labels:
    team: shop
    tier: edge
  machineType: c3-standard-8
  metadata:
  - key: block-project-ssh-keys
    value: "FALSE"
  - key: enable-oslogin
    value: "TRUE"
  minCpuPlatform: Intel Sapphire Rapids
  networkInterfaces:
  - disableExternalIP: false
    ipCidrRange: /24
    ipv6accessType: INTERNAL
    network: edge
    stackType: IPV4_IPV6
    subnetwork: edge-nodes
    subnetworkRangeName: pods
    useAliasIPs: true
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: TERMINATE
    preemptible: false
  serviceAccounts:
  - email: edge@shop.iam.gserviceaccount.com
    scopes:
    - https://www.googleapis.com/auth/compute.readonly
  shieldedInstanceConfiguration:
    secureBoot: true
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - edge
  - node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
group: test/spot/t2a-standard-4/Spot
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/shop/global/images/node-arm-1
    labels:
      team: shop
      tier: any
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
    tier: any
  machineType: t2a-standard-4
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: nodes
  region: europe-west1
  scheduling:
    automaticRestart: false
    onHostMaintenance: TERMINATE
    preemptible: true
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
group: test/spot/t2a-standard-4/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/shop/global/images/node-arm-1
    labels:
      team: shop
      tier: any
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
    tier: any
  machineType: t2a-standard-4
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: nodes
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: MIGRATE
    preemptible: false
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
  gpu: "2"
group: test/attached-gpu/n1-standard-8/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/shop/global/images/node-1
    labels:
      team: shop
      tier: any
    sizeGb: 50
    type: pd-balanced
  gpu:
    acceleratorType: nvidia-tesla-t4
    count: 2
  labels:
    team: shop
    tier: any
  machineType: n1-standard-8
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: nodes
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: TERMINATE
    preemptible: false
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - node
  zone: europe-west1-b
---
capacity:
  ephemeral-storage: 50Gi
group: test/built-in-gpu/g2-standard-8/OnDemand
nodeLabels:
  topology.gke.io/zone: europe-west1-b
provider: GCP
providerSpec:
  canIpForward: false
  disks:
  - autoDelete: true
    boot: true
    image: projects/shop/global/images/node-1
    labels:
      team: shop
      tier: any
    sizeGb: 50
    type: pd-balanced
  labels:
    team: shop
    tier: any
  machineType: g2-standard-8
  metadata:
  - key: block-project-ssh-keys
    value: "TRUE"
  networkInterfaces:
  - disableExternalIP: true
    subnetwork: nodes
  region: europe-west1
  scheduling:
    automaticRestart: true
    onHostMaintenance: TERMINATE
    preemptible: false
  tags:
  - kubernetes-io-cluster-shop
  - kubernetes-io-role-furrow-0123456789abcdef
  - node
  zone: europe-west1-b
