{{/*
The generated roles in one of files/rbac, each with its binding.
Takes root, role and account; optionally annotations, rules to add to the ClusterRole, and without,
which lists what to leave out: "RESOURCE" for all its verbs, or "VERB RESOURCE" or "VERB RESOURCE NAME" for one verb.
*/}}
{{- define "podtide.roles" -}}
{{- $text := .root.Files.Get (printf "files/rbac/podtide-%s.yaml" .role) }}
{{- range $document := splitList "\n---\n" (trimPrefix "---\n" $text) }}
{{- $role := fromYaml $document }}
{{- $rules := list }}
{{- range $role.rules }}
{{- $rule := . }}
{{- range $verb := .verbs }}
{{- if has (join " " (concat (list $verb) $rule.resources ($rule.resourceNames | default list))) ($.without | default list) }}{{ $_ := set $rule "verbs" (without $rule.verbs $verb) }}{{ end }}
{{- end }}
{{- range $.without | default list }}{{ $_ := set $rule "resources" (without $rule.resources .) }}{{ end }}
{{- if and .verbs .resources }}{{ $rules = append $rules . }}{{ end }}
{{- if has "podtide-git" (.resourceNames | default list) }}{{ $_ := set . "resourceNames" (list $.root.Values.policies.secret) }}{{ end }}
{{- end }}
{{- if eq $role.kind "ClusterRole" }}{{ $rules = concat $rules ($.rules | default list) }}{{ end }}
{{- $namespace := $role.metadata.namespace | default "" }}
{{- if eq $namespace "podtide-system" }}{{ $namespace = $.root.Release.Namespace }}{{ end }}
{{ include "podtide.role" (dict "root" $.root "name" $role.metadata.name "namespace" $namespace "rules" $rules "account" $.account "annotations" $.annotations) }}
{{- end }}
{{- end }}

{{/*
A binding for one of our ServiceAccounts, and its role unless that exists already.
Takes root, name, account, and either rules or existing; optionally namespace and annotations.
*/}}
{{- define "podtide.role" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "podtide.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with .annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
{{- with .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range . }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .existing | default .name | quote }}}
subjects:
  - {kind: ServiceAccount, name: podtide-{{ .account }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{/* Rules for custom resources, as a JSON list. Takes entries of hours.scalable or hours.suspendable, and the verbs. */}}
{{- define "podtide.customRules" -}}
{{- $rules := list }}
{{- range index . 0 }}
{{- $parts := splitn "." 2 (splitn ":" 2 .)._0 }}
{{- $rules = append $rules (dict "apiGroups" (list $parts._1) "resources" (list $parts._0) "verbs" (index $ 1)) }}
{{- end }}
{{- toJson $rules }}
{{- end }}
