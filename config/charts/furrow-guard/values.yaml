# How long to wait for a replacement to become Ready. Keep it, plus any linger, below the drain's own timeout.
holdTimeout: 10m
# How long to wait for a replacement to be created and given a node. Allow for an autoscaler's new node.
roomTimeout: 3m
# How long a pod keeps running after it has left its Services, unless furrow.dev/linger says otherwise.
# With 0s, a server that has no preStop sleep refuses the connections that reach it before every kube-proxy knows.
linger: 10s

# Evictions in these namespaces never reach the guard.
excludedNamespaces: []

certManager:
  # Take the webhook's certificate from cert-manager. By default the guard issues and renews its own.
  enabled: false

serviceMonitor:
  # Have the Prometheus Operator scrape every replica. Its CRDs must be installed.
  enabled: false
  # Those that your Prometheus selects ServiceMonitors by, such as {release: kube-prometheus-stack}.
  labels: {}
  # The default is Prometheus' own.
  interval: ""

image:
  repository: ghcr.io/furrow-dev/furrow
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each needs a node of its own.
replicas: 2
priorityClassName: system-cluster-critical
resources:
  requests:
    cpu: 20m
    memory: 150Mi
nodeSelector: {}
tolerations: []
podAnnotations: {}
podLabels: {}
