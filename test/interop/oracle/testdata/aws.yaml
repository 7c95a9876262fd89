base:
  worker: {region: eu-west-1}
  pool: {machineType: m6i.xlarge, zones: [eu-west-1b], volume: {size: 50Gi, type: gp3}}
  profile:
    machineTypes: [{name: m6i.xlarge}, {name: m6g.xlarge}]
  profileConfig:
    machineImages:
    - name: gardenlinux
      versions:
      - {version: 1877.3.0, regions: [{name: us-east-1, ami: ami-00000009}, {name: eu-west-1, ami: ami-00000001}, {name: eu-west-1, ami: ami-00000002, architecture: arm64}]}
      - version: 1877.4.0+gen2
        capabilityFlavors:
        - {capabilities: {architecture: [amd64]}, regions: [{name: eu-west-1, ami: ami-00000003}]}
        - {capabilities: {architecture: [arm64]}, regions: [{name: eu-west-1, ami: ami-00000004}]}
  infrastructure:
    iam: {instanceProfiles: [{purpose: nodes, name: shoot--dev--shop-nodes}]}
    vpc:
      securityGroups: [{purpose: nodes, id: sg-00000001}]
      subnets:
      - {purpose: public, zone: eu-west-1b, id: subnet-00000009}
      - {purpose: nodes, zone: eu-west-1a, id: subnet-00000001}
      - {purpose: nodes, zone: eu-west-1b, id: subnet-00000002}
      - {purpose: nodes, zone: eu-west-1c, id: subnet-00000003}
  status:
    machineImages:
    - {name: gardenlinux, version: 1592.9.0, ami: ami-00000005, architecture: amd64, capabilities: {architecture: [amd64]}}
    - {name: gardenlinux, version: 1592.9.0, ami: ami-00000006, architecture: arm64, capabilities: {architecture: [arm64]}}
fields:
  capabilities: [{}, {profile: {machineCapabilities: [{name: architecture, values: [amd64, arm64]}]}}]
  cpu: [{}, {config: {cpuOptions: {coreCount: 2, threadsPerCore: 1}}}]
  dataVolumes:
  - {}
  - {pool: {dataVolumes: [{name: logs, size: 10Gi, type: gp3, encrypted: false}, {name: cache, size: 20Gi, type: gp2}]}}
  - {pool: {dataVolumes: [{name: cache, size: 20Gi, type: gp2}, {name: logs, size: 10Gi, type: gp3}]}}
  - pool: {dataVolumes: [{name: cache, size: 20Gi, type: gp2}, {name: logs, size: 10Gi, type: gp3}]}
    config: {dataVolumes: [{name: logs, iops: 3500, throughput: 200, snapshotID: snap-00000001}]}
  disk: [{}, {config: {volume: {iops: 4000}}}, {config: {volume: {iops: 4000, throughput: 250}}}]
  interfaces:
  - {}
  - {config: {networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, type: efa}, {networkCardIndexRange: {from: 1, to: 2}, deviceIndex: 1, type: efa-only}]}}
  - {config: {networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, type: efa, description: first}, {networkCardIndexRange: {from: 1, to: 2}, deviceIndex: 1, type: efa-only}]}}
  key: [{}, {infrastructure: {ec2: {keyName: shoot--dev--shop-ssh}}}]
  machineType: [{}, {pool: {machineType: m6g.xlarge, architecture: arm64}}]
  market:
  - {}
  - {config: {instanceMarketOptions: {marketType: spot}}}
  - {config: {capacityReservation: {capacityReservationPreference: open}}}
  - {config: {instanceMarketOptions: {marketType: capacity-block}, capacityReservation: {capacityReservationId: cr-00000001}}}
  memoryEncryption: [{}, {config: {cpuOptions: {amdSevSnp: enabled}}}, {config: {cpuOptions: {amdSevSnp: disabled}}}]
  metadata: [{}, {config: {instanceMetadataOptions: {httpTokens: optional}}}, {config: {instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 1}}}]
  network: [{}, {shoot: {spec: {networking: {ipFamilies: [IPv4, IPv6]}}}}, {shoot: {spec: {networking: {ipFamilies: [IPv6]}}}}]
  placement: [{}, {config: {placement: {groupId: pg-00000001, partitionNumber: 2}}}, {config: {placement: {tenancy: dedicated}}}]
  profile: [{}, {config: {iamInstanceProfile: {name: own}}}, {config: {iamInstanceProfile: {arn: "arn:aws:iam::123456789012:instance-profile/own"}}}]
  volume: [{}, {pool: {volume: {size: 80G}}}, {pool: {volume: {encrypted: false}}}]
  zones: [{}, {pool: {zones: [eu-west-1b, eu-west-1a]}}, {pool: {zones: [eu-west-1b, eu-west-1a, eu-west-1c]}}]
