apiVersion: apps/v1
kind: Deployment
metadata:
  name: podtide-controllers
  namespace: podtide-system
  labels: &labels {app.kubernetes.io/name: podtide, app.kubernetes.io/component: controllers}
spec:
  replicas: 2
  selector: {matchLabels: *labels}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: podtide-controllers
      priorityClassName: podtide
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: podtide.io/node-group, operator: DoesNotExist}]}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector: {matchLabels: *labels}
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector: {matchLabels: *labels}
      dnsPolicy: Default
      terminationGracePeriodSeconds: 45
      containers:
        - name: controllers
          image: podtide:v0.1.0
          imagePullPolicy: IfNotPresent
          command: [/podtide]
          args:
            - serve
            - --components=nodes,hours
            - --namespace=podtide-system
            - --log-level=info
            - --metrics-address=:8080
          env:
            # The heap is nearly all informer caches, whose memory Go's default GOGC of 100 would double.
            - {name: GOGC, value: "25"}
            # Change this with the memory limit: 90% of it.
            - {name: GOMEMLIMIT, value: 1843MiB}
          ports:
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podtide-controllers
  namespace: podtide-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: podtide, app.kubernetes.io/component: controllers}
---
apiVersion: v1
kind: Service
metadata:
  name: podtide-controllers
  namespace: podtide-system
  labels: &labels {app.kubernetes.io/name: podtide, app.kubernetes.io/component: controllers}
spec:
  clusterIP: None
  selector: *labels
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
