# What Workers have on every cloud. A cloud's own file adds to the base and replaces fields.
# The digests depend on these files: after a change, they must be recorded again.
base:
  shoot:
    metadata: {uid: 7c0c9e1a-52d4-4d0e-9d3b-2f6a41c0be77}
    spec: {kubernetes: {version: 1.35.1}, networking: {pods: 100.96.0.0/11, ipFamilies: [IPv4]}}
    status: {technicalID: shoot--dev--shop}
  pool:
    name: cpu
    minimum: 2
    maximum: 4
    maxSurge: 1
    maxUnavailable: 0
    architecture: amd64
    kubernetesVersion: 1.33.4
    nodeAgentSecretName: gardener-node-agent-cpu-1a2b
    userDataSecretRef: {name: osc, key: cloud_config}
    machineImage: {name: gardenlinux, version: 1877.3.0}
    labels: {node.kubernetes.io/role: node, worker.gardener.cloud/system-components: "true"}
    nodeTemplate: {capacity: {cpu: "4", gpu: "0", memory: 16Gi, ephemeral-storage: 50Gi}}
fields:
  agent: [{}, {pool: {nodeAgentSecretName: gardener-node-agent-cpu-3c4d}}]
  annotations: [{}, {pool: {annotations: {example.com/owner: shop}}}]
  autoscaler:
  - {}
  - {pool: {clusterAutoscaler: {scaleDownUtilizationThreshold: "0.4", scaleDownUnneededTime: 30m0s, maxNodeProvisionTime: 25m0s}}}
  bounds:
  - {}
  - {pool: {minimum: 0, maximum: 1}}
  - {pool: {minimum: 1, maximum: 1}}
  - {pool: {minimum: 4, maximum: 11, maxSurge: 25%}}
  - {pool: {minimum: 5, maximum: 7, maxSurge: 0, maxUnavailable: 2}}
  capacity: [{}, {config: {nodeTemplate: {capacity: {example.com/dongle: "2"}}}}, {config: {nodeTemplate: {capacity: {cpu: "3"}}}}]
  image: [{}, {pool: {machineImage: {version: 1877.4.0+gen2}}}, {pool: {machineImage: {version: 1592.9.0}}}]
  kubernetes: [{}, {pool: {kubernetesVersion: 1.33.5}}, {pool: {kubernetesVersion: 1.34.1}}, {pool: {kubernetesVersion: 1.35.1}}, {pool: {kubernetesVersion: 1.35.2}}]
  labels:
  - {}
  - {pool: {labels: {example.com/Team: Shop.Checkout, 9lives: x}}}
  - {pool: {labels: {a-rather-long-prefix.of-some-department.example.com/and-a-long-name-behind-it: ""}}}
  priority: [{}, {pool: {priority: 30}}]
  secondPool: [{}, {secondPool: {name: batch, minimum: 1, maximum: 2, dataVolumes: []}}]
  taints: [{}, {pool: {taints: [{key: dedicated, value: shop, effect: NoSchedule}]}}, {pool: {taints: [{key: dedicated, effect: NoExecute}]}}]
  timeouts:
  - {}
  - {pool: {machineControllerManager: {machineDrainTimeout: 1h, maxEvictRetries: 40, autoPreserveFailedMachineMax: 2, machinePreserveTimeout: 24h}}}
  virtualCapacity: [{}, {config: {nodeTemplate: {virtualCapacity: {example.com/licence: "3"}}}}, {config: {nodeTemplate: {virtualCapacity: {example.com/licence: "4"}}}}]
