apiVersion: v1
kind: Service
metadata:
  name: furrow-webhook
  namespace: furrow-system
spec:
  selector: {app.kubernetes.io/name: furrow, app.kubernetes.io/instance: furrow}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
