apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: furrow-webhook
  namespace: furrow-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: furrow-webhook
  namespace: furrow-system
spec:
  secretName: furrow-webhook-tls
  dnsNames: [furrow-webhook.furrow-system.svc]
  # The certificate is its own CA. With a new key, the API server would distrust the mounted one for a while.
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: furrow-webhook}
