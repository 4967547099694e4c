# An object that is left out here must not change.
apiVersion: v1
kind: Pod
metadata: {name: nightly, namespace: reports}
spec:
  containers: [{name: report, image: report}]
  schedulerName: podtide-scheduler
  tolerations: [{key: batch, operator: Exists}]
