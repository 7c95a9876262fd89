apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "furrow.metadata" (list . "manager") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "furrow.labels" . | nindent 6 }}
{{- if not .Values.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "furrow.clusterMetadata" (list . "manager") }}
description: Furrow's manager runs before the workloads whose nodes it provides.
value: 1000000000
{{- end }}
