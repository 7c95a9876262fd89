# Scrapes every replica. No metric has a label that Prometheus also sets, so none needs honorLabels.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: furrow-metrics
  labels:
    app.kubernetes.io/name: furrow
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: furrow, app.kubernetes.io/instance: furrow}
  endpoints:
  - port: metrics
