Classes:
- metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","capacityType":"Spot","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: "25556"
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general-25556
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
    capacityType: Spot
    image:
      name: linux
      version: "1"
    machineType: small
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
  secretRef:
    name: shop-general-25556
    namespace: shop
- metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"spare","capacityType":"Spot","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: ce256
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/fallback: spare
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general-spare-317cec-ce256
    namespace: shop
    resourceVersion: "2"
    uid: uid-2
  nodeTemplate:
    architecture: amd64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: spare
    region: north
    zone: north
  provider: sim
  providerSpec:
    architecture: amd64
    capacityType: Spot
    image:
      name: linux
      version: "1"
    machineType: spare
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
  secretRef:
    name: shop-general-spare-317cec-ce256
    namespace: shop
Deployments:
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","capacityType":"Spot","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-25556","wanted":"25556","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""],"avoid":{"machineType":"small","capacityType":"Spot","until":"2026-03-02T12:32:21Z"}}'
      furrow.dev/revision: "25556"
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
    resourceVersion: "38"
    uid: uid-3
  spec:
    replicas: 1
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
          name: shop-general-25556
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: Spot
              furrow.dev/pool: general
              furrow.dev/worker: shop
          spec: {}
  status:
    observedGeneration: 2
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"spare","capacityType":"Spot","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","fallback":"spare","class":"shop-general-spare-317cec-ce256","wanted":"25556","selector":{"matchLabels":{"name":"shop-general-spare-317cec"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""]}'
      furrow.dev/revision: ce256
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 2
    labels:
      furrow.dev/fallback: spare
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-general-spare-317cec
    namespace: shop
    resourceVersion: "45"
    uid: uid-4
  spec:
    replicas: 1
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general-spare-317cec
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general-spare-317cec
      spec:
        class:
          kind: MachineClass
          name: shop-general-spare-317cec-ce256
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: Spot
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
      machine-template-hash: "4"
      name: shop-general
      node: shop-general-4-00014
    name: shop-general-4-00014
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-4
      uid: uid-5
    resourceVersion: "20"
    uid: uid-15
  spec:
    class:
      kind: MachineClass
      name: shop-general-25556
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: Spot
          furrow.dev/pool: general
          furrow.dev/worker: shop
      spec: {}
    providerID: model://shop-general-4-00014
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
      machine-template-hash: "8"
      name: shop-general-spare-317cec
      node: shop-general-spare-317cec-8-00036
    name: shop-general-spare-317cec-8-00036
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-spare-317cec-8
      uid: uid-9
    resourceVersion: "44"
    uid: uid-37
  spec:
    class:
      kind: MachineClass
      name: shop-general-spare-317cec-ce256
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: Spot
          furrow.dev/pool: general
          furrow.dev/worker: shop
      spec: {}
    providerID: model://shop-general-spare-317cec-8-00036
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
Now: "2026-03-02T12:01:20Z"
Sets:
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      furrow.dev/inputs: '{"machineType":"small","capacityType":"Spot","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","class":"shop-general-25556","wanted":"25556","selector":{"matchLabels":{"name":"shop-general"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""],"avoid":{"machineType":"small","capacityType":"Spot","until":"2026-03-02T12:32:21Z"}}'
      furrow.dev/revision: "25556"
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "4"
      name: shop-general
    name: shop-general-4
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general
      uid: uid-3
    resourceVersion: "39"
    uid: uid-5
  spec:
    machineClass: {}
    replicas: 1
    selector:
      matchLabels:
        machine-template-hash: "4"
        name: shop-general
    template:
      metadata:
        labels:
          machine-template-hash: "4"
          name: shop-general
      spec:
        class:
          kind: MachineClass
          name: shop-general-25556
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: Spot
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
      furrow.dev/inputs: '{"machineType":"spare","capacityType":"Spot","machineImage":{"name":"linux","version":"1"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","fallback":"spare","class":"shop-general-spare-317cec-ce256","wanted":"25556","selector":{"matchLabels":{"name":"shop-general-spare-317cec"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""]}'
      furrow.dev/revision: ce256
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "8"
      name: shop-general-spare-317cec
    name: shop-general-spare-317cec-8
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general-spare-317cec
      uid: uid-4
    resourceVersion: "46"
    uid: uid-9
  spec:
    machineClass: {}
    replicas: 1
    selector:
      matchLabels:
        machine-template-hash: "8"
        name: shop-general-spare-317cec
    template:
      metadata:
        labels:
          machine-template-hash: "8"
          name: shop-general-spare-317cec
      spec:
        class:
          kind: MachineClass
          name: shop-general-spare-317cec-ce256
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: Spot
              furrow.dev/pool: general
              furrow.dev/worker: shop
          spec: {}
  status:
    lastOperation:
      lastUpdateTime: null
Version: 46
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
      capacityType: Spot
      drain:
        onTimeout: Force
        timeout: 2h
      fallbacks:
      - machineType: spare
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
      maximum: 2
      minimum: 2
      name: general
      progressDeadline: 20m
      rollout:
        mode: Automatic
    region: north
    type: sim
