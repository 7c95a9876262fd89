apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: furrow-manager
  namespace: furrow-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: furrow, app.kubernetes.io/instance: furrow}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: furrow-manager
description: Furrow's manager runs before the workloads whose nodes it provides.
value: 1000000000
