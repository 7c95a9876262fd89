apiVersion: v1
kind: Service
metadata:
  name: furrow-metrics
  namespace: furrow-system
  labels:
    app.kubernetes.io/name: furrow
    app.kubernetes.io/instance: furrow
spec:
  selector: {app.kubernetes.io/name: furrow, app.kubernetes.io/instance: furrow}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
