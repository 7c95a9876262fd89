{{- $name := print (include "furrow.name" .) "-webhook" }}
apiVersion: v1
kind: Service
{{ include "furrow.metadata" (list . "webhook") }}
  {{- if .Values.gardener.version }}
  annotations:
    # A seed denies all other traffic, and its API server may be anywhere.
    networking.resources.gardener.cloud/from-all-webhook-targets-allowed-ports: '[{"protocol":"TCP","port":9443}]'
    networking.resources.gardener.cloud/from-world-to-ports: '[{"protocol":"TCP","port":9443}]'
  {{- end }}
spec:
  selector:
    {{- include "furrow.labels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "furrow.clusterMetadata" (list . "webhook") }}
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- else }}
  {{- include "furrow.createOnly" . }}
  {{- end }}
{{- $webhooks := (.Files.Get "generated/webhooks.yaml" | fromYaml).webhooks }}
{{- range $hook := $webhooks }}
{{- $_ := mergeOverwrite $hook.clientConfig.service (dict "name" $name "namespace" $.Release.Namespace) }}
{{- with $.Values.watch.namespace }}
{{- $_ := set $hook "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" .)) }}
{{- end }}
{{- if eq $hook.name "workers.furrow.dev" }}
{{- $_ := set $hook "failurePolicy" $.Values.webhook.failurePolicy }}
{{- with $.Values.watch.labelSelector }}
{{- $_ := set $hook "objectSelector" . }}
{{- end }}
{{- end }}
{{- end }}
webhooks:
  {{- toYaml $webhooks | nindent 2 }}
