Classes:
- credentialsSecretRef:
    name: shop-furrow-credentials
    namespace: shop
  metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1.0"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: e1640
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: north-a
    name: shop-general-north-a-e1640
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
    zone: north-a
  provider: sim
  providerSpec:
    architecture: amd64
    capacityType: OnDemand
    image:
      name: linux
      version: "1.0"
    machineType: small
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
    zone: north-a
  secretRef:
    name: shop-general-north-a-e1640
    namespace: shop
- credentialsSecretRef:
    name: shop-furrow-credentials
    namespace: shop
  metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1.0"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: e1640
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: north-b
    name: shop-general-north-b-e1640
    namespace: shop
    resourceVersion: "2"
    uid: uid-2
  nodeTemplate:
    architecture: amd64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: small
    region: north
    zone: north-b
  provider: sim
  providerSpec:
    architecture: amd64
    capacityType: OnDemand
    image:
      name: linux
      version: "1.0"
    machineType: small
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
    zone: north-b
  secretRef:
    name: shop-general-north-b-e1640
    namespace: shop
- credentialsSecretRef:
    name: shop-furrow-credentials
    namespace: shop
  metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"id":"image-2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: "33401"
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: no-zones
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-no-zones-9d3f12-33401
    namespace: shop
    resourceVersion: "5"
    uid: uid-5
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
      id: image-2
    machineType: small
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
  secretRef:
    name: shop-no-zones-9d3f12-33401
    namespace: shop
- credentialsSecretRef:
    name: shop-furrow-credentials
    namespace: shop
  metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"large","capacityType":"Spot","architecture":"arm64","machineImage":{"name":"linux","version":"1.0","id":"image-1"},"kubernetesVersion":"1.34.3","volume":{"type":"ssd","size":"50Gi","encrypted":true},"dataVolumes":[{"name":"data","type":"ssd","size":"100Gi"},{"name":"logs","size":"10G"}],"providerConfig":{"tags":{"team":"data"}},"userDataSecretRef":{"name":"boot","key":"value"},"trigger":"first"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: b88e1
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/pool: Batch_GPU
      furrow.dev/worker: shop
      furrow.dev/zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1
    namespace: shop
    resourceVersion: "24"
    uid: uid-24
  nodeTemplate:
    architecture: arm64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: large
    region: north
    zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
  provider: sim
  providerSpec:
    architecture: arm64
    capacityType: Spot
    dataVolumes:
    - name: data
      size: 100Gi
      type: ssd
    - name: logs
      size: 10G
    image:
      id: image-1
      name: linux
      version: "1.0"
    kubernetesVersion: 1.34.3
    machineType: large
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
      team: data
    volume:
      encrypted: true
      size: 50Gi
      type: ssd
    zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
  secretRef:
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1
    namespace: shop
- credentialsSecretRef:
    name: shop-furrow-credentials
    namespace: shop
  metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"large","architecture":"arm64","machineImage":{"name":"linux","version":"1.0","id":"image-1"},"kubernetesVersion":"1.34.3","volume":{"type":"ssd","size":"50Gi","encrypted":true},"dataVolumes":[{"name":"data","type":"ssd","size":"100Gi"},{"name":"logs","size":"10G"}],"providerConfig":{"tags":{"team":"data"}},"userDataSecretRef":{"name":"boot","key":"value"},"trigger":"first"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: c31e6
    creationTimestamp: "2026-03-02T12:00:00Z"
    generation: 1
    labels:
      furrow.dev/fallback: OnDemand
      furrow.dev/pool: Batch_GPU
      furrow.dev/worker: shop
      furrow.dev/zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-c31e6
    namespace: shop
    resourceVersion: "25"
    uid: uid-25
  nodeTemplate:
    architecture: arm64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: large
    region: north
    zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
  provider: sim
  providerSpec:
    architecture: arm64
    capacityType: OnDemand
    dataVolumes:
    - name: data
      size: 100Gi
      type: ssd
    - name: logs
      size: 10G
    image:
      id: image-1
      name: linux
      version: "1.0"
    kubernetesVersion: 1.34.3
    machineType: large
    region: north
    tags:
      kubernetes.io/cluster/shop: "1"
      kubernetes.io/role/furrow-f438eed376cfd403: "1"
      team: data
    volume:
      encrypted: true
      size: 50Gi
      type: ssd
    zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
  secretRef:
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-c31e6
    namespace: shop
- credentialsSecretRef:
    name: shop-furrow-credentials
    namespace: shop
  metadata:
    annotations:
      furrow.dev/cluster: sim/north/shop
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/revision: "72768"
    creationTimestamp: "2026-03-02T12:10:20Z"
    generation: 1
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: north-a
    name: shop-general-north-a-72768
    namespace: shop
    resourceVersion: "73"
    uid: uid-73
  nodeTemplate:
    architecture: amd64
    capacity:
      cpu: "0"
      gpu: "0"
      memory: "0"
    instanceType: small
    region: north
    zone: north-a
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
    zone: north-a
  secretRef:
    name: shop-general-north-a-72768
    namespace: shop
Deployments:
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"north-a","class":"shop-general-north-a-72768","wanted":"72768","selector":{"matchLabels":{"name":"shop-general-north-a"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["north-a","north-b"],"roll":{"since":"2026-03-02T12:10:20Z","class":"shop-general-north-a-e1640","node":{"metadata":{"labels":{"furrow.dev/capacity-type":"OnDemand","furrow.dev/pool":"general","furrow.dev/worker":"shop"}},"spec":{}}},"canary":{"revision":"72768","replaces":"shop-general-north-a-6-00019","since":"2026-03-02T12:10:40Z","machine":"shop-general-north-a-e81a1-00081","soakStart":"2026-03-02T12:10:51Z"}}'
      furrow.dev/revision: "72768"
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 7
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: north-a
    name: shop-general-north-a
    namespace: shop
    resourceVersion: "104"
    uid: uid-3
  spec:
    replicas: 1
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general-north-a
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general-north-a
      spec:
        class:
          kind: MachineClass
          name: shop-general-north-a-72768
        creationTimeout: 11m0s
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
    observedGeneration: 7
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1.0"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"north-b","class":"shop-general-north-b-e1640","wanted":"72768","selector":{"matchLabels":{"name":"shop-general-north-b"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["north-a","north-b"]}'
      furrow.dev/revision: e1640
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 2
    labels:
      furrow.dev/pool: general
      furrow.dev/worker: shop
      furrow.dev/zone: north-b
    name: shop-general-north-b
    namespace: shop
    resourceVersion: "76"
    uid: uid-4
  spec:
    replicas: 1
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-general-north-b
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-general-north-b
      spec:
        class:
          kind: MachineClass
          name: shop-general-north-b-e1640
        creationTimeout: 11m0s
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
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"id":"image-2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"no-zones","class":"shop-no-zones-9d3f12-33401","wanted":"33401","selector":{"matchLabels":{"name":"shop-no-zones-9d3f12"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""],"unproven":true}'
      furrow.dev/revision: "33401"
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      furrow.dev/pool: no-zones
      furrow.dev/worker: shop
      furrow.dev/zone: ""
    name: shop-no-zones-9d3f12
    namespace: shop
    resourceVersion: "18"
    uid: uid-6
  spec:
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-no-zones-9d3f12
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-no-zones-9d3f12
      spec:
        class:
          kind: MachineClass
          name: shop-no-zones-9d3f12-33401
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: OnDemand
              furrow.dev/pool: no-zones
              furrow.dev/worker: shop
          spec: {}
  status:
    observedGeneration: 1
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"large","capacityType":"Spot","architecture":"arm64","machineImage":{"name":"linux","version":"1.0","id":"image-1"},"kubernetesVersion":"1.34.3","volume":{"type":"ssd","size":"50Gi","encrypted":true},"dataVolumes":[{"name":"data","type":"ssd","size":"100Gi"},{"name":"logs","size":"10G"}],"providerConfig":{"tags":{"team":"data"}},"userDataSecretRef":{"name":"boot","key":"value"},"trigger":"first"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"Batch_GPU","zone":"a-zone-with-a-name-that-is-far-too-long-for-a-vm","class":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1","wanted":"b88e1","selector":{"matchLabels":{"name":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a-zone-with-a-name-that-is-far-too-long-for-a-vm"],"moves":[{"machine":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036","to":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d","cause":"Requested"}],"arrivals":["shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036"]}'
      furrow.dev/revision: b88e1
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 2
    labels:
      furrow.dev/pool: Batch_GPU
      furrow.dev/worker: shop
      furrow.dev/zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
    namespace: shop
    resourceVersion: "112"
    uid: uid-26
  spec:
    replicas: 2
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
      spec:
        class:
          kind: MachineClass
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: Spot
              furrow.dev/pool: Batch_GPU
              furrow.dev/worker: shop
              tier: batch
          spec:
            taints:
            - effect: NoSchedule
              key: gpu
  status:
    observedGeneration: 2
- metadata:
    annotations:
      furrow.dev/inputs: '{"machineType":"large","architecture":"arm64","machineImage":{"name":"linux","version":"1.0","id":"image-1"},"kubernetesVersion":"1.34.3","volume":{"type":"ssd","size":"50Gi","encrypted":true},"dataVolumes":[{"name":"data","type":"ssd","size":"100Gi"},{"name":"logs","size":"10G"}],"providerConfig":{"tags":{"team":"data"}},"userDataSecretRef":{"name":"boot","key":"value"},"trigger":"first"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"Batch_GPU","zone":"a-zone-with-a-name-that-is-far-too-long-for-a-vm","fallback":"OnDemand","class":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-c31e6","wanted":"b88e1","selector":{"matchLabels":{"name":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a-zone-with-a-name-that-is-far-too-long-for-a-vm"],"unproven":true}'
      furrow.dev/revision: c31e6
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      furrow.dev/fallback: OnDemand
      furrow.dev/pool: Batch_GPU
      furrow.dev/worker: shop
      furrow.dev/zone: a-zone-with-a-name-that-is-far-too-long-for-a-vm
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
    namespace: shop
    resourceVersion: "35"
    uid: uid-27
  spec:
    revisionHistoryLimit: 0
    selector:
      matchLabels:
        name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
    template:
      metadata:
        labels:
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
      spec:
        class:
          kind: MachineClass
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-c31e6
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: OnDemand
              furrow.dev/pool: Batch_GPU
              furrow.dev/worker: shop
              tier: batch
          spec:
            taints:
            - effect: NoSchedule
              key: gpu
  status:
    observedGeneration: 1
Machines:
- metadata:
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "10"
      name: shop-general-north-b
      node: shop-general-north-b-10-00021
    name: shop-general-north-b-10-00021
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-north-b-10
      uid: uid-11
    resourceVersion: "43"
    uid: uid-22
  spec:
    class:
      kind: MachineClass
      name: shop-general-north-b-e1640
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
    providerID: model://shop-general-north-b-10-00021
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
    annotations:
      furrow.dev/replace: "true"
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "27"
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
      node: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27
      uid: uid-28
    resourceVersion: "108"
    uid: uid-37
  spec:
    class:
      kind: MachineClass
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: Spot
          furrow.dev/pool: Batch_GPU
          furrow.dev/worker: shop
          tier: batch
      spec:
        taints:
        - effect: NoSchedule
          key: gpu
    providerID: model://shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036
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
    creationTimestamp: "2026-03-02T12:10:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: e81a1
      name: shop-general-north-a
      node: shop-general-north-a-e81a1-00081
    name: shop-general-north-a-e81a1-00081
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-general-north-a-e81a1
      uid: uid-75
    resourceVersion: "89"
    uid: uid-82
  spec:
    class:
      kind: MachineClass
      name: shop-general-north-a-72768
    creationTimeout: 11m0s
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
    providerID: model://shop-general-north-a-e81a1-00081
  status:
    conditions:
    - lastHeartbeatTime: null
      lastTransitionTime: "2026-03-02T12:10:40Z"
      status: "True"
      type: Ready
    currentStatus:
      lastUpdateTime: "2026-03-02T12:10:40Z"
      phase: Running
    lastOperation:
      lastUpdateTime: "2026-03-02T12:10:40Z"
- metadata:
    creationTimestamp: "2026-03-02T12:11:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "27"
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00112
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineSet
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27
      uid: uid-28
    resourceVersion: "113"
    uid: uid-113
  spec:
    class:
      kind: MachineClass
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1
    creationTimeout: 30m0s
    drainTimeout: 87600h0m0s
    healthTimeout: 10m0s
    maxEvictRetries: 2147483647
    nodeTemplate:
      metadata:
        labels:
          furrow.dev/capacity-type: Spot
          furrow.dev/pool: Batch_GPU
          furrow.dev/worker: shop
          tier: batch
      spec:
        taints:
        - effect: NoSchedule
          key: gpu
  status:
    currentStatus:
      lastUpdateTime: null
    lastOperation:
      lastUpdateTime: null
Now: "2026-03-02T12:11:20Z"
Sets:
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"1.0"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"north-b","class":"shop-general-north-b-e1640","wanted":"72768","selector":{"matchLabels":{"name":"shop-general-north-b"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["north-a","north-b"]}'
      furrow.dev/revision: e1640
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "10"
      name: shop-general-north-b
    name: shop-general-north-b-10
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general-north-b
      uid: uid-4
    resourceVersion: "80"
    uid: uid-11
  spec:
    machineClass: {}
    replicas: 1
    selector:
      matchLabels:
        machine-template-hash: "10"
        name: shop-general-north-b
    template:
      metadata:
        labels:
          machine-template-hash: "10"
          name: shop-general-north-b
      spec:
        class:
          kind: MachineClass
          name: shop-general-north-b-e1640
        creationTimeout: 11m0s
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
      deployment.kubernetes.io/max-replicas: "1"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"id":"image-2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"no-zones","class":"shop-no-zones-9d3f12-33401","wanted":"33401","selector":{"matchLabels":{"name":"shop-no-zones-9d3f12"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":[""],"unproven":true}'
      furrow.dev/revision: "33401"
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "14"
      name: shop-no-zones-9d3f12
    name: shop-no-zones-9d3f12-14
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-no-zones-9d3f12
      uid: uid-6
    resourceVersion: "23"
    uid: uid-15
  spec:
    machineClass: {}
    selector:
      matchLabels:
        machine-template-hash: "14"
        name: shop-no-zones-9d3f12
    template:
      metadata:
        labels:
          machine-template-hash: "14"
          name: shop-no-zones-9d3f12
      spec:
        class:
          kind: MachineClass
          name: shop-no-zones-9d3f12-33401
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: OnDemand
              furrow.dev/pool: no-zones
              furrow.dev/worker: shop
          spec: {}
  status:
    lastOperation:
      lastUpdateTime: null
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "2"
      deployment.kubernetes.io/max-replicas: "3"
      furrow.dev/inputs: '{"machineType":"large","capacityType":"Spot","architecture":"arm64","machineImage":{"name":"linux","version":"1.0","id":"image-1"},"kubernetesVersion":"1.34.3","volume":{"type":"ssd","size":"50Gi","encrypted":true},"dataVolumes":[{"name":"data","type":"ssd","size":"100Gi"},{"name":"logs","size":"10G"}],"providerConfig":{"tags":{"team":"data"}},"userDataSecretRef":{"name":"boot","key":"value"},"trigger":"first"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"Batch_GPU","zone":"a-zone-with-a-name-that-is-far-too-long-for-a-vm","class":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1","wanted":"b88e1","selector":{"matchLabels":{"name":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a-zone-with-a-name-that-is-far-too-long-for-a-vm"],"moves":[{"machine":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036","to":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d","cause":"Requested"}],"arrivals":["shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27-00036"]}'
      furrow.dev/revision: b88e1
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "27"
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-27
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
      uid: uid-26
    resourceVersion: "111"
    uid: uid-28
  spec:
    machineClass: {}
    replicas: 2
    selector:
      matchLabels:
        machine-template-hash: "27"
        name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
    template:
      metadata:
        labels:
          machine-template-hash: "27"
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d
      spec:
        class:
          kind: MachineClass
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-d4e20d-b88e1
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: Spot
              furrow.dev/pool: Batch_GPU
              furrow.dev/worker: shop
              tier: batch
          spec:
            taints:
            - effect: NoSchedule
              key: gpu
  status:
    lastOperation:
      lastUpdateTime: null
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "0"
      deployment.kubernetes.io/max-replicas: "1"
      furrow.dev/inputs: '{"machineType":"large","architecture":"arm64","machineImage":{"name":"linux","version":"1.0","id":"image-1"},"kubernetesVersion":"1.34.3","volume":{"type":"ssd","size":"50Gi","encrypted":true},"dataVolumes":[{"name":"data","type":"ssd","size":"100Gi"},{"name":"logs","size":"10G"}],"providerConfig":{"tags":{"team":"data"}},"userDataSecretRef":{"name":"boot","key":"value"},"trigger":"first"}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"Batch_GPU","zone":"a-zone-with-a-name-that-is-far-too-long-for-a-vm","fallback":"OnDemand","class":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-c31e6","wanted":"b88e1","selector":{"matchLabels":{"name":"shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["a-zone-with-a-name-that-is-far-too-long-for-a-vm"],"unproven":true}'
      furrow.dev/revision: c31e6
    creationTimestamp: "2026-03-02T12:00:00Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: "31"
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
    name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-31
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
      uid: uid-27
    resourceVersion: "38"
    uid: uid-32
  spec:
    machineClass: {}
    selector:
      matchLabels:
        machine-template-hash: "31"
        name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
    template:
      metadata:
        labels:
          machine-template-hash: "31"
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a
      spec:
        class:
          kind: MachineClass
          name: shop-batch-gpu-a-zone-with-a-name-that-is-fa-963d2a-c31e6
        creationTimeout: 30m0s
        drainTimeout: 87600h0m0s
        healthTimeout: 10m0s
        maxEvictRetries: 2147483647
        nodeTemplate:
          metadata:
            labels:
              furrow.dev/capacity-type: OnDemand
              furrow.dev/pool: Batch_GPU
              furrow.dev/worker: shop
              tier: batch
          spec:
            taints:
            - effect: NoSchedule
              key: gpu
  status:
    lastOperation:
      lastUpdateTime: null
- metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      furrow.dev/inputs: '{"machineType":"small","machineImage":{"name":"linux","version":"2"}}'
      furrow.dev/owner-tag: furrow-f438eed376cfd403
      furrow.dev/owner-uid: 0b0e7c1a-6f0e-4d53-9a57-3c1f1f0b7e11
      furrow.dev/progress: '{"pool":"general","zone":"north-a","class":"shop-general-north-a-72768","wanted":"72768","selector":{"matchLabels":{"name":"shop-general-north-a"}},"policy":{"drain":{"timeout":"2h","onTimeout":"Force"},"maxUnavailable":0},"zones":["north-a","north-b"],"roll":{"since":"2026-03-02T12:10:20Z","class":"shop-general-north-a-e1640","node":{"metadata":{"labels":{"furrow.dev/capacity-type":"OnDemand","furrow.dev/pool":"general","furrow.dev/worker":"shop"}},"spec":{}}},"canary":{"revision":"72768","replaces":"shop-general-north-a-6-00019","since":"2026-03-02T12:10:40Z","machine":"shop-general-north-a-e81a1-00081","soakStart":"2026-03-02T12:10:51Z"}}'
      furrow.dev/revision: "72768"
    creationTimestamp: "2026-03-02T12:10:20Z"
    finalizers:
    - machine.sapcloud.io/machine-controller-manager
    generation: 1
    labels:
      machine-template-hash: e81a1
      name: shop-general-north-a
    name: shop-general-north-a-e81a1
    namespace: shop
    ownerReferences:
    - apiVersion: machine.sapcloud.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: MachineDeployment
      name: shop-general-north-a
      uid: uid-3
    resourceVersion: "106"
    uid: uid-75
  spec:
    machineClass: {}
    replicas: 1
    selector:
      matchLabels:
        machine-template-hash: e81a1
        name: shop-general-north-a
    template:
      metadata:
        labels:
          machine-template-hash: e81a1
          name: shop-general-north-a
      spec:
        class:
          kind: MachineClass
          name: shop-general-north-a-72768
        creationTimeout: 11m0s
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
Version: 113
Worker:
  apiVersion: furrow.dev/v1alpha1
  kind: Worker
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
      maximum: 4
      minimum: 2
      name: general
      progressDeadline: 1m0s
      rollout:
        canary:
          soak: 10m
        mode: Automatic
      zones:
      - north-a
      - north-b
    - architecture: arm64
      capacityType: Spot
      dataVolumes:
      - name: logs
        size: 10G
      - name: data
        size: 100Gi
        type: ssd
      drain:
        onTimeout: Force
        timeout: 2h
      fallbacks:
      - capacityType: OnDemand
      healthTimeout: 10m
      interruption:
        cooldown: 30m
        rebalance: Ignore
      kubernetesVersion: 1.34.3
      labels:
        tier: batch
      machineImage:
        id: image-1
        name: linux
        version: "1.0"
      machineType: large
      maxSurge: 1
      maxUnavailable: 0
      maximum: 1
      minimum: 1
      name: Batch_GPU
      progressDeadline: 20m
      providerConfig:
        tags:
          team: data
      rollout:
        mode: Automatic
        trigger: first
      taints:
      - effect: NoSchedule
        key: gpu
      userDataSecretRef:
        key: value
        name: boot
      volume:
        encrypted: true
        size: 50Gi
        type: ssd
      zones:
      - a-zone-with-a-name-that-is-far-too-long-for-a-vm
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
        id: image-2
      machineType: small
      maxSurge: 1
      maxUnavailable: 0
      maximum: 0
      minimum: 0
      name: no-zones
      progressDeadline: 20m
      rollout:
        mode: Automatic
    region: north
    secretRef:
      name: cloud
    type: sim
