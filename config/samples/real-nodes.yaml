# A three-zone pool on the sandbox's real nodes: see docs/real-nodes.md.
# The script is that of the clouds' samples, for an image that already holds the programs.
apiVersion: v1
kind: Secret
metadata:
  name: kubeadm-user-data
  namespace: default
stringData:
  userData: |
    #!/bin/bash
    set -euo pipefail

    # Sets api_server and ca_cert_hash, which differ in each sandbox.
    source /etc/sandbox-cluster

    labels='<<NODE_LABELS>>'
    taints='<<NODE_TAINTS>>'
    node_name='<<MACHINE_NAME>>'

    # A machine that has joined has nothing to do at a later boot.
    [ ! -e /etc/kubernetes/kubelet.conf ] || exit 0

    # Drop --cloud-provider if the cluster runs no cloud-controller-manager.
    cat >/etc/systemd/system/kubelet.service <<UNIT
    [Unit]
    Description=kubelet
    Wants=network-online.target containerd.service
    After=network-online.target containerd.service
    StartLimitIntervalSec=0
    [Service]
    EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
    ExecStart=/usr/local/bin/kubelet \$KUBELET_KUBEADM_ARGS \\
      --config=/var/lib/kubelet/config.yaml \\
      --kubeconfig=/etc/kubernetes/kubelet.conf \\
      --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
      --cloud-provider=external \\
      --node-labels=$labels ${taints:+--register-with-taints=$taints}
    Restart=always
    RestartSec=5
    [Install]
    WantedBy=multi-user.target
    UNIT
    systemctl daemon-reload
    systemctl enable kubelet

    /usr/local/bin/kubeadm join "$api_server" --node-name "$node_name" \
      --token '<<BOOTSTRAP_TOKEN>>' --discovery-token-ca-cert-hash "$ca_cert_hash"
---
apiVersion: furrow.dev/v1alpha1
kind: Worker
metadata:
  name: shop
  namespace: default
spec:
  type: sim
  clusterID: shop
  region: north
  kubeconfigSecretRef: {name: sandbox-kubeconfig}
  pools:
  - name: general
    zones: [north-a, north-b, north-c]
    minimum: 3
    maximum: 9
    machineType: small
    machineImage: {name: linux, version: "1.0"}
    userDataSecretRef: {name: kubeadm-user-data}
    labels: {tier: web}
