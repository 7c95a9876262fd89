{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "furrow.labelledMetadata" (list . "metrics" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "furrow.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
