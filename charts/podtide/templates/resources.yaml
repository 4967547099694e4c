{{- range $key := list "clusterLimits" "nodeGroups" "schedules" }}
{{- $crd := $.Files.Get (printf "crds/podtide.io_%s.yaml" (lower $key)) | fromYaml }}
{{- $schema := (first $crd.spec.versions).schema.openAPIV3Schema.properties.spec }}
{{- range $name, $spec := index $.Values $key }}
{{- if not (kindIs "invalid" $spec) }}
{{- include "podtide.checkFields" (list $spec $schema (print $key "." $name)) }}
---
apiVersion: podtide.io/v1alpha1
kind: {{ $crd.spec.names.kind }}
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "podtide.labels" $ | nindent 4 }}
  {{- /* Deleting such a group terminates its machines, which an uninstall must never do, even with --no-hooks. */}}
  {{- if eq (toString $spec.deletionPolicy) "Delete" }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
  {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
