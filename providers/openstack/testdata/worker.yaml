apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata: {name: shop, namespace: shop}
spec:
  type: openstack
  clusterID: shop
  region: RegionOne
  secretRef: {name: cloud}
  machineController: {mode: External}
  providerConfig:
    networkID: 11111111-1111-4111-8111-111111111111
    subnets:
      az-1: 22222222-2222-4222-8222-222222222221
      az-2: 22222222-2222-4222-8222-222222222222
    podNetworkCIDR: 10.244.0.0/16
    securityGroups: [nodes]
    keyName: shop
    tags: {team: shop, tier: any}
  pools:
  - name: plain
    zones: [az-1, az-2]
    machineType: m1.large
    machineImage: {name: ubuntu-24.04}
  - name: overrides
    zones: [az-1]
    machineType: m1.xlarge
    machineImage: {name: ubuntu, version: "24.04", id: 33333333-3333-4333-8333-333333333333}
    volume: {type: luks, size: 80Gi}
    providerConfig:
      subnetIDs: [44444444-4444-4444-8444-444444444444, 66666666-6666-4666-8666-666666666666]
      securityGroups: [edge]
      keyName: ops
      useConfigDrive: true
      morePodNetworkCIDRs: ["fd00:10:244::/56"]
      rootDiskAvailabilityZone: nova
      manila: true
      serverGroupPolicy: anti-affinity
      tags: {tier: edge}
      serverGroupID: 55555555-5555-4555-8555-555555555555
  - name: two-networks
    zones: [az-3]
    machineType: m1.large
    machineImage: {name: ubuntu-24.04}
    providerConfig:
      networks:
      - {id: 77777777-7777-4777-8777-777777777777, podNetwork: true}
      - {name: storage}
