{{/* A cluster has one Podtide, so its objects have fixed names, whatever the release is called. */}}

{{- define "podtide.labels" -}}
app.kubernetes.io/name: podtide
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes a component's name. */}}
{{- define "podtide.selector" -}}
app.kubernetes.io/name: podtide
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "podtide.metadata" -}}
{{- $root := index . 0 -}}
name: podtide-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "podtide.labels" $root | nindent 2 }}
  app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "podtide.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The --components value of the controllers' Deployment. */}}
{{- define "podtide.components" -}}
{{ list (ternary "nodes" "" .Values.nodes.enabled) (ternary "hours" "" .Values.hours.enabled) | compact | join "," }}
{{- end }}

{{/*
The cluster's version without a vendor's suffix: v1.34.3 for v1.34.3-eks-113cf36.
AKS numbers its long-term patches from 100, and no stock image has such a tag.
*/}}
{{- define "podtide.kubeVersion" -}}
{{- with semver .Capabilities.KubeVersion.Version }}v{{ .Major }}.{{ .Minor }}.{{ if lt .Patch 100 }}{{ .Patch }}{{ else }}0{{ end }}{{ end }}
{{- end }}

{{- define "podtide.usesCertManager" -}}
{{- $choice := .Values.webhook.certificates }}
{{- if or (eq $choice "cert-manager") (and (eq $choice "auto") (.Capabilities.APIVersions.Has "cert-manager.io/v1")) }}true{{ end }}
{{- end }}

{{/* Whether the packing scheduler has its extender. Values that are reused from an older release don't say, and get none. */}}
{{- define "podtide.hasExtender" -}}
{{- if and .Values.scheduler.enabled .Values.nodes.enabled (.Values.scheduler.placement).enabled }}true{{ end }}
{{- end }}
