apiVersion: apps/v1
kind: Deployment
metadata:
  name: podtide-scheduler
  namespace: podtide-system
  labels: &labels {app.kubernetes.io/name: podtide, app.kubernetes.io/component: scheduler}
spec:
  replicas: 2
  selector: {matchLabels: *labels}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: podtide-scheduler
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
      volumes:
        - {name: config, configMap: {name: podtide-profile}}
      containers:
        - name: scheduler
          # Set the tag to your cluster's version.
          image: registry.k8s.io/kube-scheduler:v1.34.3
          command: [kube-scheduler]
          args: [--config=/etc/podtide/scheduler/config.yaml, --secure-port=10259]
          ports:
            - {name: https, containerPort: 10259}
          volumeMounts:
            - {name: config, mountPath: /etc/podtide/scheduler}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
        # It has no readiness probe, since the scheduler works without it. If it hangs, each pod waits for it, so it is restarted soon.
        - name: placement
          image: podtide:v0.1.0
          imagePullPolicy: IfNotPresent
          command: [/podtide]
          args: [serve, --components=placement, --namespace=podtide-system, --log-level=info, "--metrics-address=:8080"]
          env:
            - {name: GOGC, value: "100"}
            - {name: GOMEMLIMIT, value: 921MiB}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
            terminationGracePeriodSeconds: 2
          resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 1Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: Service
metadata:
  name: podtide-scheduler
  namespace: podtide-system
  labels: {app.kubernetes.io/name: podtide, app.kubernetes.io/component: scheduler}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: podtide, app.kubernetes.io/component: scheduler}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podtide-scheduler
  namespace: podtide-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: podtide, app.kubernetes.io/component: scheduler}
