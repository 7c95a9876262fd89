apiVersion: v1
kind: ConfigMap
{{ include "furrow.metadata" (list . "manager") }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
