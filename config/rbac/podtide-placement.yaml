---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podtide-placement
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - podtide.io
  resources:
  - noderequests
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podtide-placement
  namespace: podtide-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - podtide-reservations
  resources:
  - configmaps
  verbs:
  - list
  - watch
