# The webhook has its own ServiceAccount, so that the process that handles every new pod has no cloud credentials.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podtide-webhook
  namespace: podtide-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podtide-webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podtide-webhook}
subjects:
  - {kind: ServiceAccount, name: podtide-webhook, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podtide-webhook
  namespace: podtide-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podtide-webhook}
subjects:
  - {kind: ServiceAccount, name: podtide-webhook, namespace: podtide-system}
