{{- $name := include "furrow.name" . }}
apiVersion: apps/v1
kind: Deployment
{{ include "furrow.metadata" (list . "manager") }}
spec:
  replicas: {{ .Values.replicas }}
  # These pods serve the webhook too, so one is always Ready.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "furrow.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "furrow.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "furrow.dev/config-digest" (toYaml .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}-manager
      priorityClassName: {{ .Values.priorityClassName | default (print $name "-manager") | quote }}
      # The pause before SIGTERM, and the 30 seconds that the manager gives its last requests.
      terminationGracePeriodSeconds: 40
      affinity:
        {{- include "furrow.affinity" . | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels:
              {{- include "furrow.labels" . | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "furrow.labels" . | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: {{ include "furrow.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - manager
            - --config=/etc/furrow/config/config.yaml
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --webhook-bind-address=:9443
            - --webhook-name={{ $name }}-webhook
            # Fixed, so that the old and the new pods share a lease while an upgrade changes the scope.
            - --leader-election-id={{ $name }}-manager
            {{- if .Values.certManager.enabled }}
            - --webhook-cert-dir=/etc/furrow/tls
            {{- end }}
            {{- with .Values.watch.namespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- with include "furrow.watchSelector" . }}
            - {{ print "--watch-label-selector=" . | quote }}
            {{- end }}
            {{- with .Values.rolloutSequences.mode }}
            - --rollout-sequences={{ . }}
            {{- end }}
            {{- with .Values.gardener.workerTypes }}
            - --gardener-worker-types={{ join "," . }}
            {{- end }}
            {{- if .Values.clusterAPI.enabled }}
            - --cluster-api
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/furrow/config, readOnly: true}
            {{- if .Values.certManager.enabled }}
            - {name: tls, mountPath: /etc/furrow/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}-manager
        {{- if .Values.certManager.enabled }}
        - name: tls
          secret:
            secretName: {{ $name }}-webhook-tls
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
