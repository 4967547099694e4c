# Namespaces, claims, volumes and ConfigMaps here are the facts.
apiVersion: v1
kind: Namespace
metadata:
  name: reports
  labels: {podtide.io/inject: enabled, tier: batch}
---
apiVersion: v1
kind: Pod
metadata: {name: nightly, namespace: reports}
spec:
  containers: [{name: report, image: report}]
