{{/* A Kubernetes quantity, such as 1.5Gi, 500M or 2e9, in whole MiB. */}}
{{- define "podtide.mebibytes" -}}
{{- $units := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 }}
{{- $units = merge $units (dict "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60) }}
{{- $quantity := toString . | trim }}
{{- $number := regexFind "^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?" $quantity }}
{{- $unit := trimPrefix $number $quantity }}
{{- if not (and $number (hasKey $units $unit)) }}
{{- fail (printf "resources.limits.memory: %q is not a quantity; write one such as 1Gi" $quantity) }}
{{- end }}
{{- divf (mulf $number (get $units $unit)) 0x1p20 | int64 }}
{{- end }}

{{/*
GOGC and GOMEMLIMIT for a component's container, as a JSON list. One that the component's own env sets is left out.
Takes values (the component's), gogc, and reservedMiB for what else counts against the container's memory limit.

GOMEMLIMIT is 90% of that limit, since Go doesn't count the program's own file, less reservedMiB. It is never under
half of the limit: a tiny value would keep the garbage collector running all the time.
*/}}
{{- define "podtide.runtimeEnv" -}}
{{- $defaults := dict "GOGC" (toString .gogc) }}
{{- $limit := ((.values.resources).limits).memory | default 0 | include "podtide.mebibytes" | int64 }}
{{- if $limit }}
{{- $_ := set $defaults "GOMEMLIMIT" (printf "%dMiB" (max (sub (div (mul $limit 9) 10) .reservedMiB) (div $limit 2))) }}
{{- end }}
{{- range .values.env }}{{ $_ := unset $defaults (toString .name) }}{{ end }}
{{- $env := list }}
{{- range $name, $value := $defaults }}{{ $env = append $env (dict "name" $name "value" $value) }}{{ end }}
{{- toJson $env }}
{{- end }}
