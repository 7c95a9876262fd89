# A pool for a Cluster that exists, whichever provider has its infrastructure.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowCluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  type: "${FURROW_TYPE}"
  region: "${FURROW_REGION}"
  zones: [${FURROW_ZONES:= }]
  secretRef: {name: "${FURROW_CREDENTIALS_SECRET:=furrow-credentials}"}
  providerConfig: ${FURROW_PROVIDER_CONFIG:=null}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: "${CLUSTER_NAME}-${FURROW_POOL_NAME:=general}"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  template:
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfig
          name: "${CLUSTER_NAME}-${FURROW_POOL_NAME:=general}"
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: FurrowMachinePool
        name: "${CLUSTER_NAME}-${FURROW_POOL_NAME:=general}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: FurrowMachinePool
metadata:
  name: "${CLUSTER_NAME}-${FURROW_POOL_NAME:=general}"
spec:
  furrowClusterName: "${CLUSTER_NAME}"
  machineType: "${FURROW_MACHINE_TYPE}"
  machineImage: {id: "${FURROW_IMAGE_ID}"}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  name: "${CLUSTER_NAME}-${FURROW_POOL_NAME:=general}"
spec:
  joinConfiguration:
    nodeRegistration:
      name: "${FURROW_NODE_NAME:=<<MACHINE_NAME>>}"
      kubeletExtraArgs:
      - {name: cloud-provider, value: external}
      - {name: node-labels, value: "<<NODE_LABELS>>"}
