{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "furrow.labelledMetadata" (list . "dashboards" .Values.dashboards.labels) }}
data:
  {{- (.Files.Glob "generated/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
