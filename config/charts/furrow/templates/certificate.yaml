{{- $name := print (include "furrow.name" .) "-webhook" }}
{{- if .Values.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "furrow.metadata" (list . "webhook") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "furrow.metadata" (list . "webhook") }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  # The certificate is its own CA. With a new key, the API server would distrust the mounted one for a while.
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: {{ $name }}}
{{- else }}
# The manager keeps its certificate here, and writes the CA into its webhooks.
apiVersion: v1
kind: Secret
{{ include "furrow.metadata" (list . "webhook-cert") }}
{{- include "furrow.createOnly" . }}
{{- $verbs := list "get" "update" }}
{{- $secret := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list (print $name "-cert")) "verbs" $verbs }}
{{- include "furrow.role" (dict "root" . "suffix" "webhook-cert" "kind" "Role" "rules" (list $secret)) }}
{{- $webhooks := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "validatingwebhookconfigurations") "resourceNames" (list $name) "verbs" $verbs }}
{{- include "furrow.role" (dict "root" . "suffix" "webhook-cert" "kind" "ClusterRole" "rules" (list $webhooks)) }}
{{- end }}
