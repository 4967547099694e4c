# Two NodeGroups that start with no nodes. The simulated provider needs no cloud account, so these also work in `podtide sandbox`.
apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: general}
spec:
  maxSize: 10
  zones: [us-east-1a, us-east-1b, us-east-1c]
  machines:
    - {type: m6i.large, pricePerHour: "0.096", allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}}
    - {type: c6i.xlarge, pricePerHour: "0.17", allocatable: {cpu: 3920m, memory: 6500Mi, pods: "58"}}
    - {type: m6i.xlarge, pricePerHour: "0.192", allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}}
  scaleDown: {emptyAfter: 2s}
  provider:
    simulated: {bootTime: 2s}
---
apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: gpu}
spec:
  maxSize: 4
  zones: [us-east-1a]
  labels: {sku: gpu}
  taints: [{key: sku, value: gpu, effect: NoSchedule}]
  machines:
    - {type: g4dn.xlarge, pricePerHour: "0.526", allocatable: {cpu: 3920m, memory: 14Gi, pods: "29", nvidia.com/gpu: "1"}}
  scaleDown: {emptyAfter: 2s}
  provider:
    simulated: {bootTime: 2s}
