{{- if and .Values.watch.namespace (or .Values.gardener.workerTypes .Values.clusterAPI.enabled) }}
{{- fail "watch.namespace must be empty with gardener.workerTypes or clusterAPI.enabled: their Workers are in many namespaces" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
{{ include "furrow.metadata" (list . "manager") }}
{{- include "furrow.rolesOf" (dict "root" . "file" "account.yaml") }}
{{- include "furrow.rolesOf" (dict "root" . "file" "manager.yaml" "namespace" .Values.watch.namespace) }}
{{- if ne (include "furrow.sequenceMode" .) "None" }}
{{- include "furrow.rolesOf" (dict "root" . "file" "sequences.yaml") }}
{{- end }}
{{- if eq (include "furrow.sequenceMode" .) "Grant" }}
{{- include "furrow.rolesOf" (dict "root" . "file" "sequencer.yaml") }}
{{- end }}
{{- if .Values.gardener.workerTypes }}
{{- include "furrow.rolesOf" (dict "root" . "file" "gardener.yaml") }}
{{- end }}
{{- if .Values.clusterAPI.enabled }}
{{- include "furrow.rolesOf" (dict "root" . "file" "clusterapi.yaml") }}
{{- end }}
