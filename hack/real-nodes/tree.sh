#!/usr/bin/env bash
# Builds the disk that every real node boots from: a small Debian 12 with containerd and cloud-init, and the node programs of Kubernetes.
# Usage: tree.sh TREE KUBERNETES_BIN. `make build-real` calls this.
set -euo pipefail
umask 022

tree=$1
kubernetes=$2
programs=(kubeadm kubelet kube-proxy)
packages=(systemd containerd runc containernetworking-plugins conntrack iptables iproute2 mount procps curl busybox-static cloud-init)

fail() {
	echo "$1" >&2
	exit 1
}

for program in "${programs[@]}"; do
	[[ -x $kubernetes/$program ]] ||
		fail "Real nodes need $program in $kubernetes: install micromamba and remove .tools, or set KUBEBUILDER_ASSETS to a directory that has it."
done
if ! command -v mmdebstrap >/dev/null || ! command -v ip >/dev/null; then
	[[ $EUID == 0 ]] && command -v apt-get >/dev/null ||
		fail "Real nodes need the programs mmdebstrap and ip: install the packages mmdebstrap, debian-archive-keyring and iproute2."
	apt-get update -qq || true # One unreachable source must not stop us. The next line fails if Debian's is missing.
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes mmdebstrap debian-archive-keyring iproute2 >/dev/null
fi

echo "Building the nodes' Debian tree, which takes about a minute, once"
rm -rf "$tree" "$tree.partial"
mkdir -p "$tree.partial"
# All files belong to whoever builds, who is root in a node also when the sandbox runs in a user namespace.
mmdebstrap --quiet --variant=apt --format=tar --include="${packages[*]}" \
	--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	bookworm - | tar -x --no-same-owner --no-same-permissions --exclude='./dev/*' -C "$tree.partial"

cp "${programs[@]/#/$kubernetes/}" "$tree.partial/usr/local/bin/"
(
	cd "$tree.partial"
	# A node starts only the units under guest/, and has no package source and no name server to ask.
	rm -rf etc/systemd/system/*.wants usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators/*
	rm -rf etc/hostname etc/cloud/cloud.cfg.d/* etc/apt/sources.list etc/apt/sources.list.d/*
	: >etc/resolv.conf
	: >etc/machine-id
	mkdir -p etc/kubernetes/manifests etc/modules-load.d etc/sysctl.d var/lib/kubelet var/lib/containerd
)
mv "$tree.partial" "$tree"
