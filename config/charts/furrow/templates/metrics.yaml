apiVersion: v1
kind: Service
{{ include "furrow.metadata" (list . "metrics") }}
spec:
  selector:
    {{- include "furrow.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
