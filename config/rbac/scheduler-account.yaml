# The packing scheduler is the stock kube-scheduler: it has the stock roles, and a Lease of its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podtide-scheduler
  namespace: podtide-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podtide-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: podtide-scheduler, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podtide-volume-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: podtide-scheduler, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podtide-scheduler-authentication
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: podtide-scheduler, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podtide-scheduler
  namespace: podtide-system
rules:
  # RBAC can't limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podtide-scheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podtide-scheduler
  namespace: podtide-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podtide-scheduler}
subjects:
  - {kind: ServiceAccount, name: podtide-scheduler, namespace: podtide-system}
---
# The extender runs in the scheduler's pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podtide-placement
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podtide-placement}
subjects:
  - {kind: ServiceAccount, name: podtide-scheduler, namespace: podtide-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podtide-placement
  namespace: podtide-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podtide-placement}
subjects:
  - {kind: ServiceAccount, name: podtide-scheduler, namespace: podtide-system}
