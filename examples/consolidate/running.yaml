# The nodes and pods that are running when the working day starts. To see the plan for that moment:
#   podtide plan -f examples/consolidate --at 2027-03-15T08:00:00+01:00 -o html > plan.html
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {podtide.io/node-group: general, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1a}
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
  labels: {podtide.io/node-group: general, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1b}
---
apiVersion: v1
kind: Node
metadata:
  name: node-3
  labels: {podtide.io/node-group: general, node.kubernetes.io/instance-type: m6i.4xlarge, topology.kubernetes.io/zone: us-east-1a}
---
apiVersion: v1
kind: Node
metadata:
  name: node-4
  labels: {podtide.io/node-group: general, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: us-east-1b}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: db, image: db, resources: {requests: {cpu: 1500m, memory: 6Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-a
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: web-1, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: web, image: web, resources: {requests: {cpu: 600m, memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-a
  namespace: shop
  labels: {app: api}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-1, uid: api-1, controller: true}]
spec:
  nodeName: node-2
  containers: [{name: api, image: api, resources: {requests: {cpu: 800m, memory: 2Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-b
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: web-1, controller: true}]
spec:
  nodeName: node-2
  containers: [{name: web, image: web, resources: {requests: {cpu: 600m, memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: report-a
  namespace: batch
  labels: {app: report}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: report-1, uid: report-1, controller: true}]
spec:
  nodeName: node-3
  containers: [{name: report, image: report, resources: {requests: {cpu: 3500m, memory: 6Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: report-b
  namespace: batch
  labels: {app: report}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: report-1, uid: report-1, controller: true}]
spec:
  nodeName: node-3
  containers: [{name: report, image: report, resources: {requests: {cpu: 3500m, memory: 6Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-b
  namespace: shop
  labels: {app: api}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-1, uid: api-1, controller: true}]
spec:
  nodeName: node-4
  containers: [{name: api, image: api, resources: {requests: {cpu: 800m, memory: 2Gi}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-c
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: web-1, controller: true}]
spec:
  nodeName: node-4
  containers: [{name: web, image: web, resources: {requests: {cpu: 600m, memory: 1Gi}}}]
