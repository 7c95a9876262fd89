apiVersion: v1
kind: ConfigMap
{{ include "furrow.metadata" (list . "manager") }}
data:
  config.yaml: |
    {{- mergeOverwrite (dict "autoscaler" (dict "serverImage" (include "furrow.image" .))) (deepCopy .Values.config) | toYaml | nindent 4 }}
