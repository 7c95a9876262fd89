---
capacity:
  ephemeral-storage: 50Gi
group: sample/general/m1.large/OnDemand
nodeLabels:
  topology.cinder.csi.openstack.org/zone: nova
provider: OpenStack
providerSpec:
  apiVersion: openstack.machine.gardener.cloud/v1alpha1
  kind: MachineProviderConfig
  spec:
    availabilityZone: nova
    flavorName: m1.large
    imageName: ubuntu-24.04
    keyName: shop
    networkID: 11111111-1111-4111-8111-111111111111
    podNetworkCIDRs:
    - 10.244.0.0/16
    region: RegionOne
    rootDiskSize: 50
    securityGroups:
    - shop-nodes
    tags:
      kubernetes.io-cluster-shop: "1"
      kubernetes.io-role-furrow-0123456789abcdef: "1"
      team: shop
---
group: test/plain/m1.large/OnDemand
nodeLabels:
  topology.cinder.csi.openstack.org/zone: az-1
provider: OpenStack
providerSpec:
  apiVersion: openstack.machine.gardener.cloud/v1alpha1
  kind: MachineProviderConfig
  spec:
    availabilityZone: az-1
    flavorName: m1.large
    imageName: ubuntu-24.04
    keyName: shop
    networkID: 11111111-1111-4111-8111-111111111111
    podNetworkCIDRs:
    - 10.244.0.0/16
    region: RegionOne
    securityGroups:
    - nodes
    subnetIDs:
    - 22222222-2222-4222-8222-222222222221
    tags:
      kubernetes.io-cluster-shop: "1"
      kubernetes.io-role-furrow-0123456789abcdef: "1"
      team: shop
      tier: any
---
capacity:
  ephemeral-storage: 80Gi
group: test/overrides/m1.xlarge/OnDemand
nodeLabels:
  topology.cinder.csi.openstack.org/zone: az-1
  topology.manila.csi.openstack.org/zone: az-1
provider: OpenStack
providerSpec:
  apiVersion: openstack.machine.gardener.cloud/v1alpha1
  kind: MachineProviderConfig
  spec:
    availabilityZone: az-1
    flavorName: m1.xlarge
    imageID: 33333333-3333-4333-8333-333333333333
    keyName: ops
    networkID: 11111111-1111-4111-8111-111111111111
    podNetworkCIDRs:
    - 10.244.0.0/16
    - fd00:10:244::/56
    region: RegionOne
    rootDiskAvailabilityZone: nova
    rootDiskSize: 80
    rootDiskType: luks
    securityGroups:
    - edge
    serverGroupID: 55555555-5555-4555-8555-555555555555
    subnetIDs:
    - 44444444-4444-4444-8444-444444444444
    - 66666666-6666-4666-8666-666666666666
    tags:
      kubernetes.io-cluster-shop: "1"
      kubernetes.io-role-furrow-0123456789abcdef: "1"
      team: shop
      tier: edge
    useConfigDrive: true
---
group: test/two-networks/m1.large/OnDemand
nodeLabels:
  topology.cinder.csi.openstack.org/zone: az-3
provider: OpenStack
providerSpec:
  apiVersion: openstack.machine.gardener.cloud/v1alpha1
  kind: MachineProviderConfig
  spec:
    availabilityZone: az-3
    flavorName: m1.large
    imageName: ubuntu-24.04
    keyName: shop
    networks:
    - id: 77777777-7777-4777-8777-777777777777
      podNetwork: true
    - name: storage
    podNetworkCIDRs:
    - 10.244.0.0/16
    region: RegionOne
    securityGroups:
    - nodes
    tags:
      kubernetes.io-cluster-shop: "1"
      kubernetes.io-role-furrow-0123456789abcdef: "1"
      team: shop
      tier: any
