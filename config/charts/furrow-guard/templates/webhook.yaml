apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: furrow-guard
  labels:
    app.kubernetes.io/name: furrow-guard
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: "{{ .Release.Namespace }}/furrow-guard"
  {{- end }}
webhooks:
  - name: guard.furrow.dev
    admissionReviewVersions: [v1]
    # Without a guard, a drain is a plain drain.
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: NoneOnDryRun
    clientConfig:
      service:
        name: furrow-guard
        namespace: "{{ .Release.Namespace }}"
        path: /evictions
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
    {{- with .Values.excludedNamespaces }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
            {{- range . }}
            - {{ printf "%q" . }}
            {{- end }}
    {{- end }}
