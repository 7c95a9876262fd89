Classes:
- metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: 6f0de
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general-6f0de
    namespace: shop
    resourceVersion: "1"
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
      version: "1"
    machineType: small
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
  secretRef:
    name: shop-general-6f0de
    namespace: shop
- metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: "72768"
    creationTimestamp: "2026-03-02T12:00:20Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general-72768
    namespace: shop
    resourceVersion: "13"
    uid: uid-13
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
    name: shop-general-72768
    namespace: shop
Deployments:
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-72768","wanted":"72768","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":1},"zones":[""],"roll":{"since":"2026-03-02T12:00:20Z","class":"shop-general-6f0de","node":{"metadata":{"labels":{"furrow.dev/capacity-type":"OnDemand","furrow.dev/pool":"general","furrow.dev/worker":"shop"}},"spec":{}}},"padding":-1}'
      furrow.dev/revision: "72768"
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
    resourceVersion: "18"
    uid: uid-2
  spec:
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general
    strategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general
      spec:
        class:
          kind: MachineClass
          name: shop-general-72768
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
    deletionTimestamp: "2026-03-02T12:00:20Z"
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
    resourceVersion: "22"
    uid: uid-8
  spec:
    class:
      kind: MachineClass
      name: shop-general-6f0de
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
      phase: Terminating
    lastOperation:
      description: Initiate node drain
      lastUpdateTime: "2026-03-02T12:00:20Z"
Now: "2026-03-02T12:00:20Z"
Sets:
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "0"
      deployment.kubernetes.io/max-replicas: "0"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-6f0de","wanted":"6f0de","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":1},"zones":[""]}'
      furrow.dev/revision: 6f0de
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
          name: shop-general-6f0de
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
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "0"
      deployment.kubernetes.io/max-replicas: "0"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-72768","wanted":"72768","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":1},"zones":[""],"roll":{"since":"2026-03-02T12:00:20Z","class":"shop-general-6f0de","node":{"metadata":{"labels":{"furrow.dev/capacity-type":"OnDemand","furrow.dev/pool":"general","furrow.dev/worker":"shop"}},"spec":{}}},"padding":-1}'
      furrow.dev/revision: "72768"
    creationTimestamp: "2026-03-02T12:00:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "14"
      name: shop-general
    name: shop-general-14
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general
      uid: uid-2
    resourceVersion: "19"
    uid: uid-15
  spec:
    machineClass: {}
    selector:
      matchLabels:
        machine-template-hash: "14"
        name: shop-general
    template:
      metadata:
        labels:
          machine-template-hash: "14"
          name: shop-general
      spec:
        class:
          kind: MachineClass
          name: shop-general-72768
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
Version: 22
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
      maxSurge: 0
      maxUnavailable: 1
      maximum: 1
      minimum: 1
      name: general
      progressDeadline: 20m
      rollout:
        mode: Automatic
    region: north
    type: sim
