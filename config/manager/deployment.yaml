apiVersion: apps/v1
kind: Deployment
metadata:
  name: furrow-manager
  namespace: furrow-system
  labels:
    app.kubernetes.io/name: furrow
    app.kubernetes.io/instance: furrow
spec:
  replicas: 2
  # These pods serve the webhook too, so one is always Ready.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: furrow
      app.kubernetes.io/instance: furrow
  template:
    metadata:
      labels:
        app.kubernetes.io/name: furrow
        app.kubernetes.io/instance: furrow
    spec:
      serviceAccountName: furrow-manager
      priorityClassName: furrow-manager
      # The pause before SIGTERM, and the 30 seconds that the manager gives its last requests.
      terminationGracePeriodSeconds: 40
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: furrow.dev/worker, operator: DoesNotExist}
      # In a cluster that runs its own pools, only these nodes are left.
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        labelSelector:
          matchLabels: {app.kubernetes.io/name: furrow, app.kubernetes.io/instance: furrow}
        matchLabelKeys: [pod-template-hash]
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: furrow, app.kubernetes.io/instance: furrow}
        matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: manager
        image: ghcr.io/furrow-dev/furrow
        imagePullPolicy: IfNotPresent
        args:
        - manager
        - --config=/etc/furrow/config/config.yaml
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        - --webhook-bind-address=:9443
        - --webhook-name=furrow-webhook
        - --leader-election-id=furrow-manager
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        startupProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 1
          failureThreshold: 300
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          timeoutSeconds: 5
        lifecycle:
          # The process exits at once, so it has to be out of the Service first.
          preStop:
            sleep: {seconds: 5}
        resources:
          requests: {cpu: 50m, memory: 200Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: config, mountPath: /etc/furrow/config, readOnly: true}
      volumes:
      - name: config
        configMap: {name: furrow-manager}
