base:
  worker: {region: westeurope, sshPublicKey: c3NoLXJzYSBBQUFBQjNOemFDMXljMkU=}
  pool: {machineType: Standard_D4s_v5, zones: ["2"], volume: {size: 50Gi, type: StandardSSD_LRS}}
  profile:
    machineTypes: [{name: Standard_D4s_v5}, {name: Standard_A4_v2}, {name: Standard_DC4as_v5}, {name: Standard_D4ps_v5}]
  profileConfig:
    machineTypes: [{name: Standard_D4s_v5, acceleratedNetworking: true}, {name: Standard_D4ps_v5, acceleratedNetworking: true}]
    machineImages:
    - name: gardenlinux
      versions:
      - {version: 1877.3.0, urn: "sap:gardenlinux:greatest:1877.3.0", acceleratedNetworking: true, skipMarketplaceAgreement: true}
      - {version: 1877.3.0, communityGalleryImageID: /CommunityGalleries/gl/Images/arm/Versions/3, architecture: arm64}
      - version: 1877.4.0+gen2
        capabilityFlavors:
        - {capabilities: {architecture: [amd64], azure-networking: [basic, accelerated]}, sharedGalleryImageID: /SharedGalleries/gl/Images/amd/Versions/4}
        - {capabilities: {architecture: [arm64], azure-networking: [basic]}, id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/images/arm-4}
  infrastructure:
    zoned: true
    resourceGroup: {name: shoot--dev--shop}
    networks: {layout: SingleSubnet, vnet: {name: shoot--dev--shop}, subnets: [{purpose: nodes, name: shoot--dev--shop-nodes}]}
  status:
    machineImages:
    - {name: gardenlinux, version: 1592.9.0, urn: "sap:gardenlinux:greatest:1592.9.0", architecture: amd64, capabilities: {architecture: [amd64], azure-networking: [basic, accelerated]}}
    - {name: gardenlinux, version: 1592.9.0, urn: "sap:gardenlinux:arm:1592.9.0", architecture: arm64, capabilities: {architecture: [arm64], azure-networking: [basic]}}
fields:
  capabilities:
  - {}
  - profile:
      machineCapabilities: [{name: architecture, values: [amd64, arm64]}, {name: azure-networking, values: [accelerated, basic]}]
      machineTypes: [{name: Standard_D4s_v5}, {name: Standard_A4_v2, capabilities: {azure-networking: [basic]}}, {name: Standard_DC4as_v5}, {name: Standard_D4ps_v5}]
  dataVolumes:
  - {}
  - {pool: {dataVolumes: [{name: logs, size: 10Gi, type: Premium_LRS, encrypted: false}, {name: cache, size: 20Gi, type: Standard_LRS}]}}
  - {pool: {dataVolumes: [{name: cache, size: 20Gi, type: Standard_LRS}, {name: logs, size: 10Gi, type: Premium_LRS}]}}
  - pool: {dataVolumes: [{name: cache, size: 20Gi, type: Standard_LRS}, {name: logs, size: 10Gi, type: Premium_LRS}]}
    config: {dataVolumes: [{name: logs, imageRef: {communityGalleryImageID: /CommunityGalleries/gl/Images/logs/Versions/1}}]}
  diagnostics: [{}, {config: {diagnosticsProfile: {enabled: true}}}, {config: {diagnosticsProfile: {enabled: true, storageURI: "https://logs.blob.example.com"}}}]
  disk: [{}, {config: {volume: {caching: ReadOnly}}}, {config: {volume: {caching: ReadOnly, diskControllerType: NVMe}}}]
  identity: [{}, {infrastructure: {identity: {id: /subscriptions/s/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/shop}}}]
  key: [{}, {worker: {sshPublicKey: c3NoLXJzYSBBQUFBQjNOemFDMXljMkY=}}]
  machineType: [{}, {pool: {machineType: Standard_A4_v2}}, {pool: {machineType: Standard_DC4as_v5}}, {pool: {machineType: Standard_D4ps_v5, architecture: arm64}}]
  region: [{}, {worker: {region: chinanorth3}}, {worker: {region: usgovvirginia}}]
  reservation: [{}, {config: {capacityReservation: {capacityReservationGroupID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/capacityReservationGroups/r}}}]
  scaleSet:
  - status:
      vmoDependencies:
      - {poolName: cpu, name: vmo-cpu-a, id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/vmo-cpu-a}
      - &batch {poolName: batch, name: vmo-batch-a, id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/vmo-batch-a}
  - status:
      vmoDependencies:
      - {poolName: cpu, name: vmo-cpu-b, id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/vmo-cpu-b}
      - *batch
  subnets:
  - {}
  - infrastructure:
      networks:
        layout: MultipleSubnet
        subnets: [{purpose: nodes, zone: "2", name: shoot--dev--shop-nodes, migrated: true}, {purpose: nodes, zone: "1", name: nodes-z1}, {purpose: nodes, zone: "3", name: nodes-z3}]
  - infrastructure:
      networks:
        layout: MultipleSubnet
        subnets:
        - {purpose: nodes, zone: "2", name: shoot--dev--shop-nodes, migrated: true}
        - {purpose: nodes, zone: "1", name: other-z1}
        - {purpose: nodes, zone: "3", name: nodes-z3}
  vnet: [{}, {infrastructure: {networks: {vnet: {resourceGroup: networks}}}}]
  volume: [{}, {pool: {volume: {size: 80G, type: Premium_LRS, encrypted: false}}}]
  zones: [{}, {pool: {zones: ["2", "1"]}}, {pool: {zones: ["2", "1", "3"]}}, {pool: {zones: null}, infrastructure: {zoned: false}}]
