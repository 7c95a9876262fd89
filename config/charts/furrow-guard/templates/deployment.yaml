apiVersion: apps/v1
kind: Deployment
metadata:
  name: furrow-guard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: furrow-guard
    app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  annotations:
    # The guard's own pods are kept up by their budget, never by a hold.
    furrow.dev/guard: never
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: furrow-guard
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/name" "furrow-guard") .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: furrow-guard
      priorityClassName: {{ .Values.priorityClassName | quote }}
      terminationGracePeriodSeconds: 40
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: furrow-guard
              # Per revision, so that an upgrade finds room on two nodes.
              matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: guard
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - guard
            - --hold-timeout={{ .Values.holdTimeout }}
            - --room-timeout={{ .Values.roomTimeout }}
            - --linger={{ .Values.linger }}
            {{- if .Values.certManager.enabled }}
            - --webhook-cert-dir=/etc/furrow/tls
            {{- end }}
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8080
            - name: probes
              containerPort: 8081
          startupProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          lifecycle:
            # The process exits at once, so it has to be out of the Service first.
            preStop:
              sleep:
                seconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if .Values.certManager.enabled }}
          volumeMounts:
            - name: tls
              mountPath: /etc/furrow/tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: furrow-guard-tls
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
