# The released cluster template, filled in for the sandbox's real nodes. Their image lacks only the kubelet's unit.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: real}
spec:
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: HostedControlPlane, name: real}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FurrowCluster, name: real}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowCluster
metadata: {name: real}
spec: {type: sim, region: north, zones: [north-a, north-b]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {name: real-general}
spec:
  clusterName: real
  replicas: 2
  template:
    spec:
      clusterName: real
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: real-general}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: FurrowMachinePool, name: real-general}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowMachinePool
metadata: {name: real-general}
spec:
  machineType: small
  machineImage: {name: linux, version: "1.0"}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: real-general}
spec:
  joinConfiguration:
    nodeRegistration:
      name: <<MACHINE_NAME>>
      kubeletExtraArgs:
      - {name: cloud-provider, value: external}
      - {name: node-labels, value: <<NODE_LABELS>>}
  files:
  - path: /etc/systemd/system/kubelet.service
    content: |
      [Unit]
      StartLimitIntervalSec=0
      [Service]
      EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
      ExecStart=/usr/local/bin/kubelet $KUBELET_KUBEADM_ARGS --config=/var/lib/kubelet/config.yaml \
        --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
      Restart=always
      RestartSec=5
  preKubeadmCommands: [systemctl daemon-reload]
