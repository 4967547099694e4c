{{/*
Fails on a key that a CRD's schema lacks. Helm 3 would only warn, and the API server would drop it.
Takes a value, its schema and its path.
*/}}
{{- define "podtide.checkFields" -}}
{{- $value := index . 0 }}
{{- $schema := index . 1 }}
{{- $path := index . 2 }}
{{- if and (kindIs "map" $value) (eq (toString $schema.type) "object") }}
{{- $fields := $schema.properties | default dict }}
{{- range $key, $inner := $value }}
{{- with get $fields $key | default $schema.additionalProperties }}
{{- include "podtide.checkFields" (list $inner . (print $path "." $key)) }}
{{- else }}
{{- if not (kindIs "invalid" $inner) }}
{{- fail (printf "%s.%s is not a field; choose from %s" $path $key (keys $fields | sortAlpha | join ", ")) }}
{{- end }}
{{- end }}
{{- end }}
{{- else if and (kindIs "slice" $value) $schema.items }}
{{- range $i, $inner := $value }}
{{- include "podtide.checkFields" (list $inner $schema.items (printf "%s[%d]" $path $i)) }}
{{- end }}
{{- end }}
{{- end }}
