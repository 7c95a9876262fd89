apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: furrow-guard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: furrow-guard
spec:
  maxUnavailable: 1
  # A broken guard must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: furrow-guard
