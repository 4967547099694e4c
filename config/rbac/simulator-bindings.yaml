# The simulated provider acts as the kubelet, so it may create Nodes and write pods' status.
# A production install leaves out this file and podtide-simulator.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podtide-simulator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podtide-simulator}
subjects:
  - {kind: ServiceAccount, name: podtide-controllers, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podtide-simulator
  namespace: podtide-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podtide-simulator}
subjects:
  - {kind: ServiceAccount, name: podtide-controllers, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podtide-simulator
  namespace: kube-node-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podtide-simulator}
subjects:
  - {kind: ServiceAccount, name: podtide-controllers, namespace: podtide-system}
