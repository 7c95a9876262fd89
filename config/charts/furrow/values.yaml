# The prefix of every object's name. The default is the release's name, with "furrow-" before it unless it holds "furrow".
fullnameOverride: ""

image:
  repository: ghcr.io/furrow-dev/furrow
  # The default is the chart's appVersion.
  tag: ""
  # A digest such as sha256:... pins the image, whatever the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The chart installs and upgrades CRDs, and never deletes them.
crds:
  # Furrow's own. Turn this off in every release but the first.
  furrow: true
  # Those of machine-controller-manager. Turn this off where something else installs them, as Gardener does.
  mcm: true

watch:
  # Serve only this namespace, and hold rights only there.
  namespace: ""
  # Serve only the Workers with these labels: matchLabels and matchExpressions.
  labelSelector: {}

rolloutSequences:
  # Grant runs the controller that grants the turns, Follow only obeys them, and None leaves out
  # both, with their cluster-wide rights. The default is Grant, and None with watch.namespace.
  mode: ""

# The manager's configuration file. For example:
#   machineController:
#     image: registry.example.com/machine-controller-manager:v0.63.1
#     driverImages: {aws: ...}
#     podTemplatePatch: {spec: {imagePullSecrets: [{name: mirror}]}}
#   autoscaler:
#     extraArgs: [--scan-interval=20s]
config: {}

webhook:
  # With Ignore, a Worker can be edited while no manager answers, and a mistake shows in its conditions instead.
  failurePolicy: Fail
certManager:
  # Take the webhook's certificate from cert-manager. By default the manager issues and renews its own.
  enabled: false

gardener:
  # Serve Gardener's Workers of these types, such as [aws].
  workerTypes: []
clusterAPI:
  # Serve Cluster API's FurrowClusters and FurrowMachinePools.
  enabled: false

serviceMonitor:
  # Have the Prometheus Operator scrape every replica. Its CRDs must be installed.
  enabled: false
  # Those that your Prometheus selects ServiceMonitors by, such as {release: kube-prometheus-stack}.
  labels: {}
  # The default is Prometheus' own.
  interval: ""
# The alerts and the dashboards cover every manager that Prometheus scrapes, so enable them in one release only.
alerts:
  # Install the alerts as a PrometheusRule.
  enabled: false
  # Those that your Prometheus selects rules by.
  labels: {}
  # Alerts to leave out, such as [FurrowManyInterruptions].
  without: []
dashboards:
  # Install the Grafana dashboards as a ConfigMap.
  enabled: false
  # Those that Grafana's sidecar looks for.
  labels: {grafana_dashboard: "1"}

aggregateRoles:
  # Let view, edit and admin read Workers, RolloutSequences and, with crds.mcm, MCM's objects.
  view: true
  # Let edit and admin write Workers, which is more than they can do otherwise. See docs/install.md.
  edit: false

replicas: 2
# The default is a class that the chart creates, with the highest value that is open to users.
priorityClassName: ""
# Let the manager run on nodes that belong to a Worker.
allowManagedNodes: false
affinity: {}
nodeSelector: {}
# In a cluster that runs its own pools, only these nodes are left for the manager.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
resources:
  requests: {cpu: 50m, memory: 200Mi}
podAnnotations: {}
podLabels: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
