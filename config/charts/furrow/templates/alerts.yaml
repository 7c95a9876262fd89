{{- if .Values.alerts.enabled }}
{{- $spec := (.Files.Get "generated/alerts.yaml" | fromYaml).spec }}
{{- $unknown := .Values.alerts.without }}
{{- range $group := $spec.groups }}
{{- $kept := list }}
{{- range $group.rules }}
{{- if not (has .alert $.Values.alerts.without) }}
{{- $kept = append $kept . }}
{{- end }}
{{- $unknown = without $unknown .alert }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- with $unknown }}
{{- fail (print "alerts.without names no alert of Furrow's: " (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "furrow.labelledMetadata" (list . "alerts" .Values.alerts.labels) }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
