base:
  worker: {region: europe-west1}
  pool: {machineType: n2-standard-4, zones: [europe-west1-c], volume: {size: 50Gi, type: pd-balanced}}
  profile:
    machineTypes: [{name: n2-standard-4}, {name: t2a-standard-4}, {name: c3-highcpu-192-metal}, {name: ct5lp-hightpu-4t}, {name: h4d-standard-192}, {name: z3-highmem-88-highlssd}, {name: z3-highmem-44-highlssd}, {name: g2-standard-4}]
  profileConfig:
    machineImages:
    - name: gardenlinux
      versions:
      - {version: 1877.3.0, image: projects/p/global/images/gl-3}
      - {version: 1877.3.0, image: projects/p/global/images/gl-3-arm, architecture: arm64}
      - version: 1877.4.0+gen2
        capabilityFlavors:
        - {capabilities: {architecture: [amd64]}, image: projects/p/global/images/gl-4}
        - {capabilities: {architecture: [arm64]}, image: projects/p/global/images/gl-4-arm}
  infrastructure:
    networks: {subnets: [{purpose: internal, name: shoot--dev--shop-internal}, {purpose: nodes, name: shoot--dev--shop-nodes}]}
  status:
    machineImages:
    - {name: gardenlinux, version: 1592.9.0, image: projects/p/global/images/withdrawn, architecture: amd64}
    - {name: gardenlinux, version: 1592.9.0, image: projects/p/global/images/withdrawn-arm, capabilities: {architecture: [arm64]}}
fields:
  account:
  - {}
  - {infrastructure: {serviceAccountEmail: shoot@p.iam.gserviceaccount.com}}
  - {config: {serviceAccount: {email: own@p.iam.gserviceaccount.com, scopes: ["https://www.googleapis.com/auth/cloud-platform"]}}}
  bootVolume: [{}, {config: {bootVolume: {provisionedIops: 3000}}}, {config: {bootVolume: {provisionedIops: 3000, provisionedThroughput: 200}}}]
  capabilities: [{}, {profile: {machineCapabilities: [{name: architecture, values: [amd64, arm64]}]}}]
  cpu: [{}, {config: {minCpuPlatform: Intel Ice Lake}}]
  dataVolumes:
  - {}
  - {pool: {dataVolumes: [{name: logs, size: 10Gi, type: pd-ssd, encrypted: false}, {name: cache, size: 20Gi, type: hyperdisk-balanced}]}}
  - {pool: {dataVolumes: [{name: cache, size: 20Gi, type: hyperdisk-balanced}, {name: logs, size: 10Gi, type: pd-ssd}]}}
  - pool: {dataVolumes: [{name: cache, size: 20Gi, type: hyperdisk-balanced}, {name: logs, size: 10Gi, type: pd-ssd}]}
    config: {dataVolumes: [{name: cache, provisionedIops: 4000, provisionedThroughput: 140}, {name: logs, provisionedIops: 4000, sourceImage: projects/p/global/images/logs}]}
  - {pool: {dataVolumes: [{name: local, size: 20Gi, type: SCRATCH}]}, config: {volume: {interface: SCSI}}}
  encryption:
  - {}
  - {config: {volume: {encryption: {kmsKeyName: projects/p/locations/l/keyRings/r/cryptoKeys/k}}}}
  - {config: {volume: {encryption: {kmsKeyName: projects/p/locations/l/keyRings/r/cryptoKeys/k, kmsKeyServiceAccount: kms@p.iam.gserviceaccount.com}}}}
  gpu: [{}, {}, {config: {gpu: {acceleratorType: nvidia-tesla-t4, count: 2}}}]
  machineType:
  - {}
  - {pool: {machineType: t2a-standard-4, architecture: arm64}}
  - {pool: {machineType: c3-highcpu-192-metal}}
  - {pool: {machineType: ct5lp-hightpu-4t}}
  - {pool: {machineType: h4d-standard-192}}
  - {pool: {machineType: z3-highmem-88-highlssd}}
  - {pool: {machineType: z3-highmem-44-highlssd}}
  - {pool: {machineType: g2-standard-4, nodeTemplate: {capacity: {gpu: "1"}}}}
  nested: [{}, {config: {advancedMachineFeatures: {enableNestedVirtualization: true}}}, {config: {advancedMachineFeatures: {enableNestedVirtualization: false}}}]
  network:
  - {}
  - {infrastructure: {networks: {ipfamilies: [IPv4, IPv6]}}, shoot: {spec: {networking: {ipFamilies: [IPv4, IPv6]}}}}
  - infrastructure: {networks: {ipfamilies: [IPv4, IPv6]}}
    shoot:
      spec:
        kubernetes: {kubeControllerManager: {nodeCIDRMaskSize: 25}}
        provider: {infrastructureConfig: {apiVersion: gcp.provider.extensions.gardener.cloud/v1alpha1, kind: InfrastructureConfig, networks: {subnetWorkers: {name: own, podSecondaryRangeName: pods}}}}
  volume: [{}, {pool: {volume: {size: 80G, type: hyperdisk-balanced}}}, {pool: {volume: {type: pd-extreme, encrypted: false}}}]
  zones: [{}, {pool: {zones: [europe-west1-c, europe-west1-b]}}, {pool: {zones: [europe-west1-c, europe-west1-b, europe-west1-d]}}]
