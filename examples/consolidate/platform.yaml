# Two NodeGroups, and two Schedules of working hours.
apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 10
  zones: [us-east-1a, us-east-1b]
  machines:
    - {type: m6i.large, pricePerHour: "0.096", allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}}
    - {type: m6i.xlarge, pricePerHour: "0.192", allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}}
    - {type: m6i.2xlarge, pricePerHour: "0.384", allocatable: {cpu: 7910m, memory: 29Gi, pods: "58"}}
    - {type: m6i.4xlarge, pricePerHour: "0.768", allocatable: {cpu: 15890m, memory: 58Gi, pods: "234"}}
  provider: {simulated: {}}
---
apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: gpu}
spec:
  maxSize: 4
  zones: [us-east-1a]
  taints: [{key: sku, value: gpu, effect: NoSchedule}]
  machines:
    - {type: g4dn.xlarge, pricePerHour: "0.526", allocatable: {cpu: 3920m, memory: 14Gi, pods: "29", nvidia.com/gpu: "1"}}
  provider: {simulated: {}}
---
apiVersion: podtide.io/v1alpha1
kind: Schedule
metadata: {name: office}
spec: {timeZone: Europe/Berlin, awake: ["Mon-Fri 08:00-19:00"]}
---
apiVersion: podtide.io/v1alpha1
kind: Schedule
metadata: {name: night}
spec: {timeZone: Europe/Berlin, awake: ["Daily 02:00-08:00"]}
---
apiVersion: v1
kind: Namespace
metadata: {name: ml, labels: {podtide.io/inject: enabled, podtide.io/schedule: office}}
---
apiVersion: v1
kind: Namespace
metadata: {name: batch, labels: {podtide.io/inject: enabled, podtide.io/schedule: night}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: kube-system}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: logs, image: logs, resources: {requests: {cpu: 150m, memory: 256Mi}}}]
