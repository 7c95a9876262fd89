# Two pools on GCP: see docs/clouds/gcp.md.
# Replace the two values at the top of the script, and every ID in the Worker.
apiVersion: v1
kind: Secret
metadata:
  name: kubeadm-user-data
  namespace: shop
stringData:
  userData: |
    #!/bin/bash
    # Joins an Ubuntu 24.04 machine to a kubeadm cluster.
    set -euo pipefail

    # Both are in the output of: kubeadm token create --print-join-command
    api_server=api.shop.example.com:6443
    ca_cert_hash=sha256:0000000000000000000000000000000000000000000000000000000000000000

    version='<<KUBERNETES_VERSION>>'
    labels='<<NODE_LABELS>>'
    taints='<<NODE_TAINTS>>'
    fetch() { curl --fail --silent --show-error --location --retry 10 --retry-all-errors "$@"; }

    # A machine that has joined has nothing to do at a later boot.
    [ ! -e /etc/kubernetes/kubelet.conf ] || exit 0

    # The driver expects the Node under the Machine's name, whatever the host is called.
    node_name='<<MACHINE_NAME>>'

    printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
    modprobe --all overlay br_netfilter
    printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables >/etc/sysctl.d/90-kubernetes.conf
    sysctl --load /etc/sysctl.d/90-kubernetes.conf
    swapoff --all

    export DEBIAN_FRONTEND=noninteractive
    for _ in 1 2 3 4 5; do apt-get update && break; sleep 10; done
    apt-get install --yes -o DPkg::Lock::Timeout=300 containerd containernetworking-plugins conntrack iptables
    mkdir -p /etc/containerd /opt/cni/bin
    cp /usr/lib/cni/* /opt/cni/bin/
    containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >/etc/containerd/config.toml
    systemctl restart containerd

    version=${version#v}
    : "${version:?set kubernetesVersion on the pool}"
    [[ $version == *.*.* ]] || version=$(fetch "https://dl.k8s.io/release/stable-$version.txt")
    download() {
      local program=$1 release
      release=https://dl.k8s.io/release/v${2#v}/bin/linux/$(dpkg --print-architecture)
      fetch --output "/usr/local/bin/$program" "$release/$program"
      echo "$(fetch "$release/$program.sha256")  /usr/local/bin/$program" | sha256sum --check
      chmod +x "/usr/local/bin/$program"
    }
    # A join needs the cluster's kubeadm, while the pool's kubelet may be older. The server
    # cannot be verified before the join, so only a plain version is taken from its answer.
    cluster_version=$(fetch --insecure "https://$api_server/version" | grep -oP '"gitVersion": *"v\K\d+\.\d+\.\d+')
    download kubeadm "$cluster_version"
    download kubelet "$version"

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
  namespace: shop
spec:
  type: gcp
  clusterID: shop
  region: europe-west1
  deletionPolicy: Forbid
  secretRef: {name: cloud}
  kubeconfigSecretRef: {name: shop-kubeconfig}
  providerConfig:
    subnetwork: shop-nodes
    networkTags: [shop-node]
    serviceAccount: {email: shop-nodes@my-project.iam.gserviceaccount.com}
    labels: {team: shop}
  pools:
  - name: general
    zones: [europe-west1-b, europe-west1-c, europe-west1-d]
    minimum: 3
    maximum: 9
    machineType: n2-standard-4
    # A family moves on without a roll. In production, name one image.
    machineImage: {id: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64}
    kubernetesVersion: 1.34.3
    volume: {type: pd-balanced, size: 50Gi}
    userDataSecretRef: {name: kubeadm-user-data}
    nodeTemplate: {capacity: {cpu: "4", memory: 16Gi}}
  - name: batch
    zones: [europe-west1-b, europe-west1-c, europe-west1-d]
    minimum: 0
    maximum: 12
    machineType: n2-standard-4
    capacityType: Spot
    fallbacks: [{capacityType: OnDemand}]
    machineImage: {id: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64}
    kubernetesVersion: 1.34.3
    userDataSecretRef: {name: kubeadm-user-data}
    taints: [{key: example.com/batch, effect: NoSchedule}]
    nodeTemplate: {capacity: {cpu: "4", memory: 16Gi}}
