base:
  worker: {region: eu-de-1}
  pool: {machineType: m1.large, zones: [eu-de-1b]}
  profile:
    machineTypes:
    - {name: m1.large}
    - {name: kvm.large, storage: {class: premium, type: premium, size: 64Gi}}
    - {name: kvm.bare, storage: {class: premium, type: premium, minSize: 20Gi}}
    - {name: a1.large, storage: {class: standard, type: default, size: 20Gi}}
  profileConfig:
    machineImages:
    - name: gardenlinux
      versions:
      - {version: 1877.3.0, image: gardenlinux-1877.3, regions: [{name: eu-de-1, id: 11111111-0000-4000-8000-000000000001}, {name: eu-de-1, id: 11111111-0000-4000-8000-000000000002, architecture: arm64}]}
      - version: 1877.4.0+gen2
        capabilityFlavors:
        - {capabilities: {architecture: [amd64]}, image: gardenlinux-1877.4, regions: [{name: eu-nl-1, id: 11111111-0000-4000-8000-000000000003}]}
        - {capabilities: {architecture: [arm64]}, regions: [{name: eu-de-1, id: 11111111-0000-4000-8000-000000000004}]}
  infrastructure:
    networks: {id: 22222222-0000-4000-8000-000000000001, subnets: [{purpose: nodes, id: 22222222-0000-4000-8000-000000000002}]}
    node: {keyName: shoot--dev--shop}
    securityGroups: [{purpose: nodes, name: shoot--dev--shop}]
  status:
    machineImages:
    - {name: gardenlinux, version: 1592.9.0, image: withdrawn, architecture: amd64, capabilities: {architecture: [amd64]}}
    - {name: gardenlinux, version: 1592.9.0, id: 11111111-0000-4000-8000-000000000005, architecture: arm64, capabilities: {architecture: [arm64]}}
fields:
  capabilities: [{}, {profile: {machineCapabilities: [{name: architecture, values: [amd64, arm64]}]}}]
  dataVolumes: [{}, {pool: {dataVolumes: [{name: logs, size: 10Gi}]}}]
  dualStack:
  - {}
  - shoot: {status: {networking: {pods: [100.96.0.0/11, "2001:db8::/56"]}}}
    infrastructure:
      networks:
        subnets:
        - {purpose: nodes-ipv6, id: 22222222-0000-4000-8000-000000000003}
        - {purpose: pods, id: 22222222-0000-4000-8000-000000000004}
        - {purpose: nodes, id: 22222222-0000-4000-8000-000000000002}
  key: [{}, {infrastructure: {node: {keyName: rotated}}}]
  machineLabels:
  - {}
  - {config: {machineLabels: [{name: cost/centre, value: "12"}]}}
  - {config: {machineLabels: [{name: cost/centre, value: "12", triggerRollingOnUpdate: true}, {name: billed, value: "yes", triggerRollingOnUpdate: true}]}}
  - {config: {machineLabels: [{name: billed, value: "yes", triggerRollingOnUpdate: true}, {name: cost/centre, value: "12", triggerRollingOnUpdate: true}]}}
  machineType: [{}, {pool: {machineType: kvm.large}}, {pool: {machineType: kvm.bare}}, {pool: {machineType: a1.large, architecture: arm64}}]
  rootDiskZone: [{}, {profileConfig: {rootDiskAvailabilityZone: nova}}]
  securityGroups: [{}, {config: {additionalSecurityGroups: [web, audit]}}, {config: {additionalSecurityGroups: [audit, web]}}]
  serverGroup:
  - {}
  - {config: {serverGroup: {policy: anti-affinity}}, status: {serverGroupDependencies: [{poolName: cpu, id: 33333333-0000-4000-8000-000000000001, name: 7c0c9e1a-52d4-4d0e-3faa4c7e}]}}
  - {config: {serverGroup: {policy: anti-affinity}}, status: {serverGroupDependencies: [{poolName: cpu, id: 33333333-0000-4000-8000-000000000002, name: 7c0c9e1a-52d4-4d0e-3faa4c7e}]}}
  volume: [{}, {pool: {volume: {size: 40Gi}}}, {pool: {volume: {size: 80G, type: fast, encrypted: true}}}]
  zones: [{}, {pool: {zones: [eu-de-1b, eu-de-1a]}}, {pool: {zones: [eu-de-1b, eu-de-1a, eu-de-1d]}}]
