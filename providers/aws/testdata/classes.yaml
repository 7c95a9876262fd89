---
capacity:
  ephemeral-storage: 50Gi
group: sample/general/m7i.xlarge/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-0123456789abcdef0
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  iam:
    name: shop-nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m7i.xlarge
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-0123456789abcdef0
    subnetID: subnet-0aaaaaaaaaaaaaaaa
  region: eu-west-1
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
---
capacity:
  ephemeral-storage: 50Gi
group: sample/batch/m7i.xlarge/Spot
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-0123456789abcdef0
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  iam:
    name: shop-nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m7i.xlarge
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-0123456789abcdef0
    subnetID: subnet-0aaaaaaaaaaaaaaaa
  region: eu-west-1
  spotPrice: ""
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
---
capacity:
  ephemeral-storage: 50Gi
group: sample/batch/m6i.xlarge/Spot
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-0123456789abcdef0
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  iam:
    name: shop-nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m6i.xlarge
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-0123456789abcdef0
    subnetID: subnet-0aaaaaaaaaaaaaaaa
  region: eu-west-1
  spotPrice: ""
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
---
capacity:
  ephemeral-storage: 50Gi
group: sample/batch/m7i.xlarge/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-0123456789abcdef0
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  iam:
    name: shop-nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m7i.xlarge
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-0123456789abcdef0
    subnetID: subnet-0aaaaaaaaaaaaaaaa
  region: eu-west-1
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
---
capacity:
  ephemeral-storage: 50Gi
group: test/plain/m7i.large/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-01
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  iam:
    name: nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m7i.large
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-01
    subnetID: subnet-0a
  region: eu-west-1
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
    tier: any
---
capacity:
  ephemeral-storage: 80Gi
group: test/overrides/m7g.large/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-02
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      iops: 4000
      throughput: 250
      volumeSize: 80
      volumeType: gp3
  - deviceName: /dev/sdf
    ebs:
      deleteOnTermination: true
      encrypted: false
      volumeSize: 1024
      volumeType: sc1
  - deviceName: /dev/sdg
    ebs:
      deleteOnTermination: true
      encrypted: true
      iops: 5000
      snapshotID: snap-01
      volumeSize: 100
      volumeType: io1
  capacityReservation:
    capacityReservationResourceGroupArn: arn:aws:resource-groups:eu-west-1:123456789012:group/edge
  iam:
    arn: arn:aws:iam::123456789012:instance-profile/edge
  instanceMetadataOptions:
    httpProtocolIpv6: enabled
    httpPutResponseHopLimit: 2
    httpTokens: optional
  keyName: ops
  machineType: m7g.large
  networkInterfaces:
  - associatePublicIPAddress: true
    ipv6AddressCount: 1
    ipv6PrefixCount: 1
    securityGroupIDs:
    - sg-02
    - sg-03
    subnetID: subnet-0c
  region: eu-west-1
  srcAndDstChecksEnabled: false
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
    tier: edge
---
capacity:
  ephemeral-storage: 50Gi
group: test/spot/m7i.large/Spot
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1b
provider: AWS
providerSpec:
  ami: ami-01
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  iam:
    name: nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m7i.large
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-01
    subnetID: subnet-0b
  region: eu-west-1
  spotPrice: "0.07"
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
    tier: any
---
capacity:
  ephemeral-storage: 50Gi
group: test/spot/m7i.large/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1b
provider: AWS
providerSpec:
  ami: ami-01
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  capacityReservation:
    capacityReservationPreference: open
  iam:
    name: nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m7i.large
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-01
    subnetID: subnet-0b
  region: eu-west-1
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
    tier: any
---
capacity:
  ephemeral-storage: 50Gi
group: test/training/p5.48xlarge/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-03
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  capacityReservation:
    capacityReservationId: cr-01
  iam:
    name: nodes
  instanceMarketOptions:
    marketType: capacity-block
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: p5.48xlarge
  networkInterfaces:
  - description: primary
    interfaceType: efa
    securityGroupIDs:
    - sg-01
    subnetID: subnet-0a
  - deviceIndex: 0
    interfaceType: efa-only
    networkCardIndex: 1
    securityGroupIDs:
    - sg-01
    subnetID: subnet-0d
  placement:
    groupId: pg-01
    partitionNumber: 2
  region: eu-west-1
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
    tier: any
---
capacity:
  ephemeral-storage: 50Gi
group: test/licensed/m6a.2xlarge/OnDemand
nodeLabels:
  topology.ebs.csi.aws.com/zone: eu-west-1a
provider: AWS
providerSpec:
  ami: ami-01
  blockDevices:
  - deviceName: /root
    ebs:
      deleteOnTermination: true
      encrypted: true
      volumeSize: 50
      volumeType: gp3
  cpuOptions:
    amdSevSnp: disabled
    coreCount: 2
    threadsPerCore: 1
  iam:
    name: nodes
  instanceMetadataOptions:
    httpPutResponseHopLimit: 1
    httpTokens: required
  machineType: m6a.2xlarge
  networkInterfaces:
  - associatePublicIPAddress: false
    securityGroupIDs:
    - sg-01
    subnetID: subnet-0a
  placement:
    affinity: host
    hostId: h-01
    tenancy: host
  region: eu-west-1
  tags:
    kubernetes.io/cluster/shop: "1"
    kubernetes.io/role/furrow-0123456789abcdef: "1"
    team: shop
    tier: any
