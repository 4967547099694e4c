{{- if .Values.scheduler.enabled }}
{{- $scheduler := .Values.scheduler }}
{{- $configuration := .Files.Get "files/scheduler.yaml" | fromYaml }}
{{- $_ := set $configuration.leaderElection "resourceNamespace" .Release.Namespace }}
{{- range (first $configuration.profiles).pluginConfig }}
{{- if and $scheduler.zoneSpread (eq .name "PodTopologySpread") }}
{{- $_ := set .args "defaultConstraints" (list (dict "maxSkew" 1 "topologyKey" "topology.kubernetes.io/zone" "whenUnsatisfiable" "ScheduleAnyway")) }}
{{- end }}
{{- end }}

{{- $health := dict "path" "/healthz" "port" "https" "scheme" "HTTPS" }}
{{- $container := dict
  "image" (print $scheduler.image.repository ":" ($scheduler.image.tag | default (include "podtide.kubeVersion" .)))
  "command" (list "kube-scheduler")
  "args" (list "--config=/etc/podtide/scheduler/config.yaml" "--secure-port=10259")
  "ports" (list (dict "name" "https" "containerPort" 10259))
  "volumeMounts" (list (dict "name" "config" "mountPath" "/etc/podtide/scheduler"))
  "readinessProbe" (dict "httpGet" $health "periodSeconds" 2)
  "livenessProbe" (dict "httpGet" $health "timeoutSeconds" 5 "failureThreshold" 6) }}
{{- $pod := dict "volumes" (list (dict "name" "config" "configMap" (dict "name" "podtide-profile"))) }}

{{- $sidecar := dict }}
{{- if include "podtide.hasExtender" . }}
{{- $alive := dict "path" "/healthz" "port" "metrics" }}
{{- /* It has no readiness probe, since the scheduler works without it. If it hangs, each pod waits for it, so it is restarted soon. */}}
{{- $sidecar = merge (dict
  "name" "placement"
  "args" (list "serve" "--components=placement" (print "--namespace=" .Release.Namespace) (print "--log-level=" .Values.logLevel) "--metrics-address=:8080")
  "env" (include "podtide.runtimeEnv" (dict "values" $scheduler.placement "gogc" 100 "reservedMiB" 0) | fromJsonArray)
  "ports" (list (dict "name" "metrics" "containerPort" 8080))
  "resources" ($scheduler.placement.resources | default dict)
  "startupProbe" (dict "httpGet" $alive "periodSeconds" 2 "failureThreshold" 60)
  "livenessProbe" (dict "httpGet" $alive "periodSeconds" 3 "timeoutSeconds" 3 "terminationGracePeriodSeconds" 2))
  (omit (include "podtide.serve" . | fromYaml) "readinessProbe" "livenessProbe") }}
{{- else }}
{{- $configuration = omit $configuration "extenders" "percentageOfNodesToScore" }}
{{- end -}}

{{ include "podtide.workload" (dict "root" . "name" "scheduler" "container" $container "pod" $pod "sidecar" $sidecar "checksum" (toYaml $configuration)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podtide.metadata" (list . "profile") | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml $configuration | nindent 4 }}
{{- if $sidecar }}
---
# The controllers write its data.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podtide.metadata" (list . "reservations") | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "podtide.metadata" (list . "scheduler") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "podtide.selector" "scheduler" | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{ include "podtide.roles" (dict "root" . "role" "placement" "account" "scheduler") }}
{{- end }}
{{- /* The stock roles, and a Lease of its own. RBAC can't limit a create by name. */}}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $rules := list (merge (dict "verbs" (list "create")) $leases) (merge (dict "resourceNames" (list "podtide-scheduler") "verbs" (list "get" "update")) $leases) }}
{{- range list
  (dict "name" "podtide-scheduler" "existing" "system:kube-scheduler")
  (dict "name" "podtide-volume-scheduler" "existing" "system:volume-scheduler")
  (dict "name" "podtide-scheduler-authentication" "existing" "extension-apiserver-authentication-reader" "namespace" "kube-system")
  (dict "name" "podtide-scheduler" "rules" $rules "namespace" .Release.Namespace) }}
{{ include "podtide.role" (set (set . "root" $) "account" "scheduler") }}
{{- end }}
{{- end }}
