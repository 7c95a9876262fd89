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
      furrow.dev/zone: a
    name: shop-general-a-6f0de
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
    zone: a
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
    zone: a
  secretRef:
    name: shop-general-a-6f0de
    namespace: shop
- metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: 6f0de
    creationTimestamp: "2026-03-02T12:00:40Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: b
    name: shop-general-b-6f0de
    namespace: shop
    resourceVersion: "25"
    uid: uid-25
  nodeTemplate:
    architecture: amd64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: small
    region: north
    zone: b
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
    zone: b
  secretRef:
    name: shop-general-b-6f0de
    namespace: shop
Deployments:
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"a","class":"shop-general-a-6f0de","wanted":"6f0de","selector":{"matchLabels":{"name":"shop-general-a"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a","b"],"moves":[{"machine":"shop-general-a-2-00007","to":"shop-general-b","cause":"Zones"}]}'
      furrow.dev/revision: 6f0de
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 2
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: a
    name: shop-general-a
    namespace: shop
    resourceVersion: "27"
    uid: uid-2
  spec:
    replicas: 4
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general-a
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general-a
      spec:
        class:
          kind: MachineClass
          name: shop-general-a-6f0de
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
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"b","class":"shop-general-b-6f0de","wanted":"6f0de","selector":{"matchLabels":{"name":"shop-general-b"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a","b"],"unproven":true,"joining":true,"arrivals":["shop-general-a-2-00007"]}'
      furrow.dev/revision: 6f0de
    creationTimestamp: "2026-03-02T12:00:40Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 2
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: b
    name: shop-general-b
    namespace: shop
    resourceVersion: "37"
    uid: uid-26
  spec:
    replicas: 1
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general-b
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general-b
      spec:
        class:
          kind: MachineClass
          name: shop-general-b-6f0de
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
      name: shop-general-a
      node: shop-general-a-2-00007
    name: shop-general-a-2-00007
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-a-2
      uid: uid-3
    resourceVersion: "12"
    uid: uid-8
  spec:
    class:
      kind: MachineClass
      name: shop-general-a-6f0de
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
    providerID: model://shop-general-a-2-00007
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
      name: shop-general-a
      node: shop-general-a-2-00008
    name: shop-general-a-2-00008
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-a-2
      uid: uid-3
    resourceVersion: "13"
    uid: uid-9
  spec:
    class:
      kind: MachineClass
      name: shop-general-a-6f0de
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
    providerID: model://shop-general-a-2-00008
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
    creationTimestamp: "2026-03-02T12:00:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general-a
      node: shop-general-a-2-00018
    name: shop-general-a-2-00018
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-a-2
      uid: uid-3
    resourceVersion: "23"
    uid: uid-19
  spec:
    class:
      kind: MachineClass
      name: shop-general-a-6f0de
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
    providerID: model://shop-general-a-2-00018
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-03-02T12:00:40Z"
      status: "True"
      type: Ready
    currentStatus:
      lastUpdateTime: "2026-03-02T12:00:40Z"
      phase: Running
    lastOperation:
      lastUpdateTime: "2026-03-02T12:00:40Z"
- metadata:
    creationTimestamp: "2026-03-02T12:00:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general-a
      node: shop-general-a-2-00019
    name: shop-general-a-2-00019
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-a-2
      uid: uid-3
    resourceVersion: "24"
    uid: uid-20
  spec:
    class:
      kind: MachineClass
      name: shop-general-a-6f0de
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
    providerID: model://shop-general-a-2-00019
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-03-02T12:00:40Z"
      status: "True"
      type: Ready
    currentStatus:
      lastUpdateTime: "2026-03-02T12:00:40Z"
      phase: Running
    lastOperation:
      lastUpdateTime: "2026-03-02T12:00:40Z"
- metadata:
    creationTimestamp: "2026-03-02T12:00:40Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "28"
      name: shop-general-b
    name: shop-general-b-28-00037
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-b-28
      uid: uid-29
    resourceVersion: "38"
    uid: uid-38
  spec:
    class:
      kind: MachineClass
      name: shop-general-b-6f0de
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
    currentStatus:
      lastUpdateTime: null
    lastOperation:
      lastUpdateTime: null
Now: "2026-03-02T12:00:40Z"
Sets:
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "4"
      deployment.kubernetes.io/max-replicas: "5"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"a","class":"shop-general-a-6f0de","wanted":"6f0de","selector":{"matchLabels":{"name":"shop-general-a"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a","b"],"moves":[{"machine":"shop-general-a-2-00007","to":"shop-general-b","cause":"Zones"}]}'
      furrow.dev/revision: 6f0de
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "2"
      name: shop-general-a
    name: shop-general-a-2
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general-a
      uid: uid-2
    resourceVersion: "28"
    uid: uid-3
  spec:
    machineClass: {}
    replicas: 4
    selector:
      matchLabels:
        machine-template-hash: "2"
        name: shop-general-a
    template:
      metadata:
        labels:
          machine-template-hash: "2"
          name: shop-general-a
      spec:
        class:
          kind: MachineClass
          name: shop-general-a-6f0de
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
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"b","class":"shop-general-b-6f0de","wanted":"6f0de","selector":{"matchLabels":{"name":"shop-general-b"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a","b"],"unproven":true,"joining":true,"arrivals":["shop-general-a-2-00007"]}'
      furrow.dev/revision: 6f0de
    creationTimestamp: "2026-03-02T12:00:40Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "28"
      name: shop-general-b
    name: shop-general-b-28
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general-b
      uid: uid-26
    resourceVersion: "36"
    uid: uid-29
  spec:
    machineClass: {}
    replicas: 1
    selector:
      matchLabels:
        machine-template-hash: "28"
        name: shop-general-b
    template:
      metadata:
        labels:
          machine-template-hash: "28"
          name: shop-general-b
      spec:
        class:
          kind: MachineClass
          name: shop-general-b-6f0de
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
Version: 38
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
        version: "1"
      machineType: small
      maxSurge: 1
      maxUnavailable: 0
      maximum: 8
      minimum: 2
      name: general
      progressDeadline: 20m
      rollout:
        mode: Automatic
      zones:
      - a
      - b
    region: north
    type: sim
