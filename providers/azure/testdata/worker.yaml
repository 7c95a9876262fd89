apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata: {name: shop, namespace: shop}
spec:
  type: azure
  clusterID: shop
  region: westeurope
  secretRef: {name: cloud}
  providerConfig:
    cloud: AzurePublic
    resourceGroup: shop
    virtualNetwork: {name: hub, resourceGroup: network}
    subnet: nodes
    subnets: {westeurope-2: nodes-2}
    tags: {team: shop, tier: any}
  pools:
  - name: plain
    zones: [westeurope-1, westeurope-2]
    machineType: Standard_D4s_v5
    machineImage: {id: "Canonical:ubuntu-24_04-lts:server:24.04.202601010"}
  - name: overrides
    zones: ["2"]
    machineType: Standard_D4ps_v6
    architecture: arm64
    machineImage: {id: /CommunityGalleries/public-1/Images/node/Versions/1.0.0}
    volume: {type: Premium_LRS, size: 128Gi, encrypted: true}
    dataVolumes:
    - {name: data, type: PremiumV2_LRS, size: 200Gi}
    - {name: seed, size: 32Gi}
    providerConfig:
      identityID: /subscriptions/0/resourceGroups/shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes
      adminUsername: ops
      sshPublicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops
      acceleratedNetworking: true
      bootDiagnostics: true
      bootDiagnosticsStorageURI: https://logs.example.com/
      tags: {tier: edge}
      capacityReservationGroupID: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/capacityReservationGroups/edge
      volume: {caching: ReadWrite}
      dataVolumes: [{name: seed, caching: ReadOnly, sourceImage: /SharedGalleries/shared-1/Images/seed/Versions/1.0.0}]
      diskControllerType: NVMe
      securityType: TrustedLaunch
      secureBoot: false
  - name: availability-set
    machineType: Standard_DC4as_v5
    machineImage: {id: "Canonical:ubuntu-24_04-lts:cvm:latest"}
    providerConfig:
      availabilitySetID: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/availabilitySets/nodes
      securityType: ConfidentialVM
      skipMarketplaceAgreement: true
  - name: scale-set
    machineType: Standard_NC4as_T4_v3
    machineImage: {id: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/images/node-1}
    providerConfig:
      subnet: gpu
      scaleSetID: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/virtualMachineScaleSets/gpu
