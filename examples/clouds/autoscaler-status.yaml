# The extra permissions that `podtide serve --autoscaler-status` needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: podtide-autoscaler-status, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: podtide-autoscaler-status, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podtide-autoscaler-status}
subjects:
  - {kind: ServiceAccount, name: podtide-controllers, namespace: podtide-system}
