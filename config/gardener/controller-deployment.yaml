# For the garden cluster. Name your own copies of the chart, config/charts/furrow, and of the image.
apiVersion: core.gardener.cloud/v1
kind: ControllerDeployment
metadata:
  name: furrow
helm:
  ociRepository:
    ref: registry.example.com/charts/furrow:0.1.0
  values:
    image:
      repository: registry.example.com/furrow
    gardener:
      workerTypes: [aws]
    crds:
      mcm: false # gardenlet installs them.
    priorityClassName: gardener-system-900
    # A seed denies all traffic that no label allows.
    podLabels:
      networking.gardener.cloud/to-dns: allowed
      networking.gardener.cloud/to-runtime-apiserver: allowed
      networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
    # In a managed seed, every node belongs to a Worker of the seed above it.
    allowManagedNodes: true
    tolerations: []
