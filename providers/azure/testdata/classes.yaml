---
capacity:
  ephemeral-storage: 64Gi
group: sample/general/Standard_D4s_v5/OnDemand
nodeLabels:
  topology.disk.csi.azure.com/zone: westeurope-1
provider: Azure
providerSpec:
  location: westeurope
  properties:
    hardwareProfile:
      vmSize: Standard_D4s_v5
    networkProfile:
      acceleratedNetworking: true
    osProfile:
      adminUsername: azureuser
      linuxConfiguration:
        disablePasswordAuthentication: true
        ssh:
          publicKeys:
            path: /home/azureuser/.ssh/authorized_keys
    securityProfile:
      securityType: TrustedLaunch
      uefiSettings:
        secureBootEnabled: true
        vtpmEnabled: true
    storageProfile:
      imageReference:
        skipMarketplaceAgreement: true
        urn: Canonical:ubuntu-24_04-lts:server:latest
      osDisk:
        caching: None
        createOption: FromImage
        diskSizeGB: 64
        managedDisk:
          storageAccountType: Premium_LRS
    zone: 1
  resourceGroup: shop
  subnetInfo:
    subnetName: nodes
    vnetName: shop
  tags:
    kubernetes.io-cluster-shop: "1"
    kubernetes.io-role-furrow-0123456789abcdef: "1"
    team: shop
---
capacity:
  ephemeral-storage: 50Gi
group: test/plain/Standard_D4s_v5/OnDemand
nodeLabels:
  topology.disk.csi.azure.com/zone: westeurope-1
provider: Azure
providerSpec:
  cloudConfiguration:
    name: AzurePublic
  location: westeurope
  properties:
    hardwareProfile:
      vmSize: Standard_D4s_v5
    osProfile:
      adminUsername: azureuser
      linuxConfiguration:
        disablePasswordAuthentication: true
        ssh:
          publicKeys:
            path: /home/azureuser/.ssh/authorized_keys
    storageProfile:
      imageReference:
        urn: Canonical:ubuntu-24_04-lts:server:24.04.202601010
      osDisk:
        caching: None
        createOption: FromImage
        diskSizeGB: 50
        managedDisk:
          storageAccountType: StandardSSD_LRS
    zone: 1
  resourceGroup: shop
  subnetInfo:
    subnetName: nodes
    vnetName: hub
    vnetResourceGroup: network
  tags:
    kubernetes.io-cluster-shop: "1"
    kubernetes.io-role-furrow-0123456789abcdef: "1"
    team: shop
    tier: any
---
capacity:
  ephemeral-storage: 128Gi
group: test/overrides/Standard_D4ps_v6/OnDemand
nodeLabels:
  topology.disk.csi.azure.com/zone: westeurope-2
provider: Azure
providerSpec:
  cloudConfiguration:
    name: AzurePublic
  location: westeurope
  properties:
    capacityReservation:
      capacityReservationGroupID: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/capacityReservationGroups/edge
    diagnosticsProfile:
      enabled: true
      storageURI: https://logs.example.com/
    hardwareProfile:
      vmSize: Standard_D4ps_v6
    identityID: /subscriptions/0/resourceGroups/shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes
    networkProfile:
      acceleratedNetworking: true
    osProfile:
      adminUsername: ops
      linuxConfiguration:
        disablePasswordAuthentication: true
        ssh:
          publicKeys:
            keyData: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
              ops
            path: /home/ops/.ssh/authorized_keys
    securityProfile:
      securityType: TrustedLaunch
      uefiSettings:
        secureBootEnabled: false
        vtpmEnabled: true
    storageProfile:
      dataDisks:
      - caching: None
        diskSizeGB: 200
        lun: 0
        name: data
        storageAccountType: PremiumV2_LRS
      - caching: ReadOnly
        diskSizeGB: 32
        imageRef:
          sharedGalleryImageID: /SharedGalleries/shared-1/Images/seed/Versions/1.0.0
        lun: 1
        name: seed
        storageAccountType: StandardSSD_LRS
      diskControllerType: NVMe
      imageReference:
        communityGalleryImageID: /CommunityGalleries/public-1/Images/node/Versions/1.0.0
      osDisk:
        caching: ReadWrite
        createOption: FromImage
        diskSizeGB: 128
        managedDisk:
          storageAccountType: Premium_LRS
    zone: 2
  resourceGroup: shop
  subnetInfo:
    subnetName: nodes-2
    vnetName: hub
    vnetResourceGroup: network
  tags:
    kubernetes.io-cluster-shop: "1"
    kubernetes.io-role-furrow-0123456789abcdef: "1"
    team: shop
    tier: edge
---
capacity:
  ephemeral-storage: 50Gi
group: test/availability-set/Standard_DC4as_v5/OnDemand
provider: Azure
providerSpec:
  cloudConfiguration:
    name: AzurePublic
  location: westeurope
  properties:
    availabilitySet:
      id: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/availabilitySets/nodes
    hardwareProfile:
      vmSize: Standard_DC4as_v5
    osProfile:
      adminUsername: azureuser
      linuxConfiguration:
        disablePasswordAuthentication: true
        ssh:
          publicKeys:
            path: /home/azureuser/.ssh/authorized_keys
    securityProfile:
      securityType: ConfidentialVM
      uefiSettings:
        secureBootEnabled: true
        vtpmEnabled: true
    storageProfile:
      imageReference:
        skipMarketplaceAgreement: true
        urn: Canonical:ubuntu-24_04-lts:cvm:latest
      osDisk:
        caching: None
        createOption: FromImage
        diskSizeGB: 50
        managedDisk:
          securityProfile:
            securityEncryptionType: VMGuestStateOnly
          storageAccountType: StandardSSD_LRS
  resourceGroup: shop
  subnetInfo:
    subnetName: nodes
    vnetName: hub
    vnetResourceGroup: network
  tags:
    kubernetes.io-cluster-shop: "1"
    kubernetes.io-role-furrow-0123456789abcdef: "1"
    team: shop
    tier: any
---
capacity:
  ephemeral-storage: 50Gi
group: test/scale-set/Standard_NC4as_T4_v3/OnDemand
provider: Azure
providerSpec:
  cloudConfiguration:
    name: AzurePublic
  location: westeurope
  properties:
    hardwareProfile:
      vmSize: Standard_NC4as_T4_v3
    osProfile:
      adminUsername: azureuser
      linuxConfiguration:
        disablePasswordAuthentication: true
        ssh:
          publicKeys:
            path: /home/azureuser/.ssh/authorized_keys
    storageProfile:
      imageReference:
        id: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/images/node-1
      osDisk:
        caching: None
        createOption: FromImage
        diskSizeGB: 50
        managedDisk:
          storageAccountType: StandardSSD_LRS
    virtualMachineScaleSet:
      id: /subscriptions/0/resourceGroups/shop/providers/Microsoft.Compute/virtualMachineScaleSets/gpu
  resourceGroup: shop
  subnetInfo:
    subnetName: gpu
    vnetName: hub
    vnetResourceGroup: network
  tags:
    kubernetes.io-cluster-shop: "1"
    kubernetes.io-role-furrow-0123456789abcdef: "1"
    team: shop
    tier: any
