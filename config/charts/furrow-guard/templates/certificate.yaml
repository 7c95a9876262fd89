{{- if .Values.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: furrow-guard
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: furrow-guard
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: furrow-guard
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: furrow-guard
spec:
  secretName: furrow-guard-tls
  dnsNames: ["furrow-guard.{{ .Release.Namespace }}.svc"]
  # The certificate is its own CA. With a new key, the API server would distrust the mounted one for a while.
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: furrow-guard
{{- else }}
# The guard fills this in. Creating it here spares the guard the right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: furrow-guard-cert
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: furrow-guard
{{- end }}
