# The controllers write each plan's reservations here, and the scheduler's extender reads them. Without it, nothing is reserved.
apiVersion: v1
kind: ConfigMap
metadata:
  name: podtide-reservations
  namespace: podtide-system
