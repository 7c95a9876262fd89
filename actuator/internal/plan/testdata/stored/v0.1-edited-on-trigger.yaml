Classes:
- metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"},"trigger":"one"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: d9578
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general-b9d39
    namespace: shop
    resourceVersion: "16"
    uid: uid-1
  nodeTemplate:
    architecture: amd64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: small
    region: north
    zone: north
  provider: sim
  providerSpec:
    architecture: amd64
    capacityType: OnDemand
    image:
      name: linux
      version: "2"
    machineType: small
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
  secretRef:
    name: shop-general-b9d39
    namespace: shop
Deployments:
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"},"trigger":"one"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-b9d39","wanted":"d9578","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""]}'
      furrow.dev/revision: d9578
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 2
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general
    namespace: shop
    resourceVersion: "21"
    uid: uid-2
  spec:
    replicas: 3
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general
      spec:
        class:
          kind: MachineClass
          name: shop-general-b9d39
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: OnDemand
              furrow.dev/pool: general
              furrow.dev/worker: shop
          spec: {}
  status:
    observedGeneration: 2
Machines:
- metadata:
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general
      node: shop-general-2-00007
    name: shop-general-2-00007
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-2
      uid: uid-3
    resourceVersion: "12"
    uid: uid-8
  spec:
    class:
      kind: MachineClass
      name: shop-general-b9d39
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: OnDemand
          furrow.dev/pool: general
          furrow.dev/worker: shop
      spec: {}
    providerID: model://shop-general-2-00007
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-03-02T12:00:20Z"
      status: "True"
      type: Ready
    currentStatus:
      lastUpdateTime: "2026-03-02T12:00:20Z"
      phase: Running
    lastOperation:
      lastUpdateTime: "2026-03-02T12:00:20Z"
- metadata:
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general
      node: shop-general-2-00008
    name: shop-general-2-00008
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-2
      uid: uid-3
    resourceVersion: "13"
    uid: uid-9
  spec:
    class:
      kind: MachineClass
      name: shop-general-b9d39
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: OnDemand
          furrow.dev/pool: general
          furrow.dev/worker: shop
      spec: {}
    providerID: model://shop-general-2-00008
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-03-02T12:00:20Z"
      status: "True"
      type: Ready
    currentStatus:
      lastUpdateTime: "2026-03-02T12:00:20Z"
      phase: Running
    lastOperation:
      lastUpdateTime: "2026-03-02T12:00:20Z"
- metadata:
    creationTimestamp: "2026-03-02T13:00:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general
      node: shop-general-2-00021
    name: shop-general-2-00021
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-2
      uid: uid-3
    resourceVersion: "24"
    uid: uid-22
  spec:
    class:
      kind: MachineClass
      name: shop-general-b9d39
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: OnDemand
          furrow.dev/pool: general
          furrow.dev/worker: shop
      spec: {}
    providerID: model://shop-general-2-00021
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-03-02T13:00:40Z"
      status: "True"
      type: Ready
    currentStatus:
      lastUpdateTime: "2026-03-02T13:00:40Z"
      phase: Running
    lastOperation:
      lastUpdateTime: "2026-03-02T13:00:40Z"
Now: "2026-03-02T13:00:40Z"
Sets:
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"},"trigger":"one"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-b9d39","wanted":"d9578","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""]}'
      furrow.dev/revision: d9578
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general
    name: shop-general-2
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general
      uid: uid-2
    resourceVersion: "20"
    uid: uid-3
  spec:
    machineClass: {}
    replicas: 3
    selector:
      matchLabels:
        machine-template-hash: "2"
        name: shop-general
    template:
      metadata:
        labels:
          machine-template-hash: "2"
          name: shop-general
      spec:
        class:
          kind: MachineClass
          name: shop-general-b9d39
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: OnDemand
              furrow.dev/pool: general
              furrow.dev/worker: shop
          spec: {}
  status:
    lastOperation:
      lastUpdateTime: null
Version: 24
Worker:
  metadata:
    name: shop
    namespace: shop
    uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
  spec:
    clusterID: shop
    deletionPolicy: Delete
    kubeconfigSecretRef:
      key: value
      name: kubeconfig
    machineController:
      bootstrapTokenGroups:
      - system:bootstrappers:kubeadm:default-node-token
      deploymentName: machine-controller-manager
      mode: Managed
      stuckAfter: 1m
    pools:
    - architecture: amd64
      capacityType: OnDemand
      drain:
        onTimeout: Force
        timeout: 2h
      healthTimeout: 10m
      interruption:
        cooldown: 30m
        rebalance: Ignore
      machineImage:
        name: linux
        version: "2"
      machineType: small
      maxSurge: 1
      maxUnavailable: 0
      maximum: 3
      minimum: 3
      name: general
      progressDeadline: 20m
      rollout:
        mode: OnTrigger
        trigger: one
    region: north
    type: sim
