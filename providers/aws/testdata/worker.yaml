apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata: {name: shop, namespace: shop}
spec:
  type: aws
  clusterID: shop
  region: eu-west-1
  secretRef: {name: cloud}
  providerConfig:
    subnets: {eu-west-1a: subnet-0a, eu-west-1b: subnet-0b}
    securityGroupIDs: [sg-01]
    iamInstanceProfile: {name: nodes}
    tags: {team: shop, tier: any}
    interruptionQueue: shop-notices
  pools:
  - name: plain
    zones: [eu-west-1a, eu-west-1b]
    machineType: m7i.large
    machineImage: {id: ami-01}
  - name: overrides
    zones: [eu-west-1a]
    machineType: m7g.large
    architecture: arm64
    machineImage: {name: ubuntu, version: "24.04", id: ami-02}
    volume: {type: gp3, size: 80Gi}
    dataVolumes:
    - {name: cold, type: sc1, size: 1Ti, encrypted: false}
    - {name: fast, type: io1, size: 100Gi}
    providerConfig:
      subnets: {eu-west-1a: subnet-0c}
      securityGroupIDs: [sg-02, sg-03]
      iamInstanceProfile: {arn: "arn:aws:iam::123456789012:instance-profile/edge"}
      keyName: ops
      tags: {tier: edge}
      associatePublicIPAddress: true
      sourceDestCheck: false
      ipv6AddressCount: 1
      ipv6PrefixCount: 1
      instanceMetadataOptions: {httpTokens: optional, httpPutResponseHopLimit: 2, httpProtocolIpv6: enabled}
      volume: {iops: 4000, throughput: 250}
      dataVolumes: [{name: fast, iops: 5000, snapshotID: snap-01}]
      capacityReservation: {capacityReservationResourceGroupArn: "arn:aws:resource-groups:eu-west-1:123456789012:group/edge"}
  - name: spot
    zones: [eu-west-1b]
    machineType: m7i.large
    capacityType: Spot
    fallbacks: [{capacityType: OnDemand}]
    machineImage: {id: ami-01}
    providerConfig:
      spotMaxPrice: "0.07"
      capacityReservation: {capacityReservationPreference: open}
  - name: training
    zones: [eu-west-1a]
    machineType: p5.48xlarge
    machineImage: {id: ami-03}
    providerConfig:
      capacityReservation: {capacityReservationId: cr-01}
      instanceMarketOptions: {marketType: capacity-block}
      placement: {groupId: pg-01, partitionNumber: 2}
      networkInterfaces:
      - {type: efa, description: primary}
      - {type: efa-only, networkCardIndex: 1, deviceIndex: 0, subnetID: subnet-0d}
  - name: licensed
    zones: [eu-west-1a]
    machineType: m6a.2xlarge
    machineImage: {id: ami-01}
    providerConfig:
      cpuOptions: {coreCount: 2, threadsPerCore: 1, amdSevSnp: disabled}
      placement: {tenancy: host, hostId: h-01, affinity: host}
