{{- if and .Values.webhook.enabled (include "podtide.usesCertManager" .) }}
{{- /* The CA keeps its key when it is renewed, so the API server's caBundle stays valid. */ -}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "podtide.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "podtide.metadata" (list . "authority") | nindent 2 }}
spec:
  isCA: true
  commonName: podtide-authority
  secretName: podtide-authority
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: podtide-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "podtide.metadata" (list . "authority") | nindent 2 }}
spec:
  ca: {secretName: podtide-authority}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "podtide.metadata" (list . "webhook") | nindent 2 }}
spec:
  dnsNames: ["podtide-webhook.{{ .Release.Namespace }}.svc"]
  secretName: podtide-webhook-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  issuerRef: {name: podtide-authority}
{{- end }}
