{{/* Pod fields that all of Podtide's pods share. Takes the root and a component's name. */}}

{{- define "podtide.placement" -}}
{{- $root := index . 0 }}
{{- $own := index $root.Values (index . 1) }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" }}
{{- with ternary (index $own $key) (index $root.Values $key) (hasKey $own $key) }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "podtide.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/*
A component's ServiceAccount, Deployment and PodDisruptionBudget. Takes root, name, and what differs between components:
container, pod and an optional sidecar, which hold fields of each, and checksum, which restarts the pods when it changes.
*/}}
{{- define "podtide.workload" -}}
{{- $root := .root }}
{{- $own := index $root.Values .name }}
{{- $container := .container }}
{{- range $field, $value := dict "args" "extraArgs" "env" "env" "envFrom" "envFrom" "volumeMounts" "extraVolumeMounts" }}
{{- with index $own $value }}{{ $_ := set $container $field (concat (index $container $field | default list) .) }}{{ end }}
{{- end }}
{{- $pod := .pod }}
{{- with $own.extraVolumes }}{{ $_ := set $pod "volumes" (concat ($pod.volumes | default list) .) }}{{ end }}
{{- $account := dig "serviceAccount" "annotations" dict $own }}
{{- $labels := include "podtide.selector" .name | fromYaml }}
{{- if hasKey $account "azure.workload.identity/client-id" }}{{ $_ := set $labels "azure.workload.identity/use" "true" }}{{ end }}
{{- $annotations := deepCopy ($own.podAnnotations | default dict) }}
{{- with .checksum }}{{ $_ := set $annotations "checksum/config" (sha256sum .) }}{{ end }}
{{- /* A pod is given its cloud identity as it is created, so a new identity needs new pods. */}}
{{- with $account }}{{ $_ := set $annotations "checksum/identity" (toJson . | sha256sum) }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "podtide.metadata" (list $root .name) | nindent 2 }}
  {{- with $account }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podtide.metadata" (list $root .name) | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels:
      {{- include "podtide.selector" .name | nindent 6 }}
  strategy:
    {{- /* On the host's network, a new pod may need the same port that an old one holds. */}}
    rollingUpdate: {{ if $pod.hostNetwork }}{maxSurge: 0, maxUnavailable: 1}{{ else }}{maxSurge: 1, maxUnavailable: 0}{{ end }}
  template:
    metadata:
      labels:
        {{- merge $labels ($own.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: podtide-{{ .name }}
      priorityClassName: {{ $root.Values.priorityClassName | default "podtide" | quote }}
      {{- include "podtide.placement" (list $root .name) | trim | nindent 6 }}
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $otherwise }}
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "podtide.selector" $.name | nindent 14 }}
        {{- end }}
      {{- toYaml $pod | nindent 6 }}
      containers:
        - name: {{ .name }}
          {{- toYaml $container | nindent 10 }}
          resources: {{ toJson $own.resources }}
          {{- include "podtide.containerSecurity" . | nindent 10 }}
        {{- with .sidecar }}
        - {{- toYaml . | nindent 10 }}
          {{- include "podtide.containerSecurity" . | nindent 10 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "podtide.metadata" (list $root .name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "podtide.selector" .name | nindent 6 }}
{{- end }}

{{/* The fields of a container that runs `podtide serve`. Takes the root. */}}
{{- define "podtide.serve" -}}
image: {{ include "podtide.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [/podtide]
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}
