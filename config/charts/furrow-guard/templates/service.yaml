apiVersion: v1
kind: Service
metadata:
  name: furrow-guard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: furrow-guard
spec:
  selector:
    app.kubernetes.io/name: furrow-guard
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: metrics
