# A class whose pools run on the simulated cloud, and a Cluster of it. The story adds the bootstrap and pool templates.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowClusterTemplate
metadata: {name: sim}
spec:
  template:
    spec: {type: sim, region: north, zones: [north-a]}
---
apiVersion: controlplane.cluster.x-k8s.io/v1
kind: HostedControlPlaneTemplate
metadata: {name: hosted}
spec:
  template:
    spec: {hosted: true}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: sim}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: FurrowClusterTemplate, name: sim}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1, kind: HostedControlPlaneTemplate, name: hosted}
    naming: {template: "{{ .cluster.name }}"}
  workers:
    machinePools:
    - class: general
      naming: {template: "{{ .cluster.name }}-{{ .machinePool.topologyName }}"}
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: first}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: FurrowMachinePoolTemplate, name: small}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: classy}
spec:
  topology:
    classRef: {name: sim}
    version: v1.33.5
    workers:
      machinePools:
      - {class: general, name: general, replicas: 1}
