{{- if include "podtide.components" . }}
{{- $nodes := .Values.nodes }}
{{- $args := list "serve" (print "--components=" (include "podtide.components" .)) (print "--namespace=" .Release.Namespace) }}
{{- $args = concat $args (list (print "--log-level=" .Values.logLevel) "--metrics-address=:8080") }}
{{- with .Values.clusterName }}{{ $args = append $args (print "--cluster-name=" .) }}{{ end }}
{{- with .Values.hours.scalable }}{{ $args = append $args (print "--scalable=" (join "," .)) }}{{ end }}
{{- with .Values.hours.suspendable }}{{ $args = append $args (print "--suspendable=" (join "," .)) }}{{ end }}
{{- if .Values.hours.barePods }}{{ $args = append $args "--bare-pods" }}{{ end }}
{{- with .Values.hours.prometheus }}{{ $args = append $args (print "--prometheus=" .) }}{{ end }}
{{- if and (eq .Values.controllers.dnsPolicy "Default") (regexMatch "^https?://[^/]+[.]svc([.:/]|$)" (default "" .Values.hours.prometheus)) }}
{{- fail "hours.prometheus names a Service, which the node's own DNS can't resolve; give the Service's cluster IP, or set controllers.dnsPolicy to ClusterFirst" }}
{{- end }}
{{- if (.Values.responder).enabled }}{{ $args = append $args (print "--responder-wake-for=" .Values.responder.wakeFor) }}{{ end }}
{{- if not .Values.hours.enabled }}{{ $args = append $args "--no-warm-up" }}{{ end }}
{{- if $nodes.dryRun }}{{ $args = append $args "--dry-run" }}{{ end }}
{{- if $nodes.autoscalerStatus }}{{ $args = append $args "--autoscaler-status" }}{{ end }}
{{- if $nodes.podDeletionCost }}{{ $args = append $args "--pod-deletion-cost" }}{{ end }}
{{- if $nodes.provisioningRequests }}{{ $args = append $args "--provisioning-requests" }}{{ end }}
{{- /* The heap is nearly all informer caches, whose memory Go's default GOGC of 100 would double. */}}
{{- $env := include "podtide.runtimeEnv" (dict "values" .Values.controllers "gogc" 25 "reservedMiB" 0) | fromJsonArray }}
{{- $container := merge (dict "args" $args "env" $env "ports" (list (dict "name" "metrics" "containerPort" 8080))) (include "podtide.serve" . | fromYaml) }}
{{- $pod := dict "dnsPolicy" .Values.controllers.dnsPolicy "terminationGracePeriodSeconds" 45 -}}

{{ include "podtide.workload" (dict "root" . "name" "controllers" "container" $container "pod" $pod) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "podtide.metadata" (list . "controllers") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "podtide.selector" "controllers" | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.hours.enabled }}
{{- $rules := include "podtide.customRules" (list (concat (.Values.hours.scalable | default list) (.Values.hours.suspendable | default list)) (list "list" "watch" "patch")) | fromJsonArray }}
{{- if .Values.hours.barePods }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "pods/eviction") "verbs" (list "create")) }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "persistentvolumeclaims") "verbs" (list "list")) }}
{{- end }}
{{ include "podtide.roles" (dict "root" . "role" "hours" "account" "controllers" "rules" $rules) }}
{{- end }}
{{- if $nodes.enabled }}
{{- $rules := list }}
{{- with and .Values.hours.enabled .Values.hours.scalable }}
{{- $rules = include "podtide.customRules" (list . (list "list")) | fromJsonArray }}
{{- $rules = append $rules (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "resourceNames" . "verbs" (list "get")) }}
{{- end }}
{{- if $nodes.podDeletionCost }}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "pods/status") "verbs" (list "patch")) }}
{{- end }}
{{- /* These are on unless they are false, since helm upgrade --reuse-values leaves a new value unset. */}}
{{- $without := list }}
{{- if eq (toString $nodes.deviceClaims) "false" }}{{ $without = list "deviceclasses" "resourceclaims" "resourceclaimtemplates" "resourceslices" }}{{ end }}
{{- if eq (toString $nodes.podGroups) "false" }}{{ $without = append $without "podgroups" }}{{ end }}
{{- if not .Values.hours.enabled }}
{{- /* Warm-up reads these kinds. Both it and ProvisioningRequests simulate admission. */}}
{{- $without = concat $without (list "rollouts" "horizontalpodautoscalers" "scaledobjects" "notebooks" "namespaceschedules") }}
{{- if not $nodes.provisioningRequests }}{{ $without = concat $without (list "limitranges" "resourcequotas" "priorityclasses" "runtimeclasses" "get configmaps podtide-revision") }}{{ end }}
{{- end }}
{{ include "podtide.roles" (dict "root" . "role" "nodes" "account" "controllers" "rules" $rules "without" $without) }}
{{- if $nodes.provisioningRequests }}
{{ include "podtide.roles" (dict "root" . "role" "provisioning-requests" "account" "controllers") }}
{{- end }}
{{- if $nodes.simulated }}
{{ include "podtide.roles" (dict "root" . "role" "simulator" "account" "controllers") }}
{{- end }}
{{- if $nodes.autoscalerStatus }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list "cluster-autoscaler-status") "verbs" (list "create" "patch") }}
{{ include "podtide.role" (dict "root" . "name" "podtide-autoscaler-status" "namespace" "kube-system" "account" "controllers" "rules" (list $rule)) }}
{{- end }}
{{- end }}
{{- end }}
