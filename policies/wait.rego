# METADATA
# title: Wait for dependencies
# description: Holds a pod in an init container until the targets in its podtide.io/wait-for annotation answer.
package podtide.policies.wait

import data.podtide.lib.mesh
import data.podtide.lib.syntax

defaults contains {"spec": {"initContainers": [container]}} if {
	input.object.kind == "Pod"
	count(targets) > 0
	count(invalid_targets) == 0
	not may_run_on_windows

	# The kubelet expands $(NAME) in arguments, and turns $$ into $.
	escaped := [replace(target, "$", "$$") | some target in targets]
	configured := object.filter(data.settings.wait, ["image", "imagePullPolicy", "securityContext"])
	sizing := {"resources": resources | count(resources) > 0}
	container := object.union_n([configured, sizing, {
		"name": "podtide-wait",
		"command": ["/podtide-wait"],
		"args": array.flatten([flags, tls_flags, "--", escaped]),
	}])
}

# Deny rather than warn: the pod must not start early, and a denial halts the rollout while the old pods keep serving.
deny contains sprintf("annotation podtide.io/wait-for: %s is not a target; write %q", [shown(i), example]) if {
	input.object.kind == "Pod"
	example := "http://web/healthz, tcp://db:5432, dns://cache"
	some i in invalid_targets
}

warn contains sprintf(`annotation podtide.io/wait-timeout: %q is ignored, as it is not a duration; write "5m"`, [text]) if {
	count(flags) == 0
	text := input.object.metadata.annotations["podtide.io/wait-timeout"]
}

warn contains "annotation podtide.io/wait-for is ignored: podtide-wait does not run on Windows" if {
	count(targets) > 0
	may_run_on_windows
}

warn contains "the mesh's proxy starts only after podtide-wait, which may never reach a target in the mesh" if {
	count(targets) > 0
	mesh.proxy_starts_late
}

targets := regex.find_n(`[^,\s]+`, input.object.metadata.annotations["podtide.io/wait-for"], -1)

invalid_targets contains i if {
	some i, target in targets
	not syntax.is_target(target)
}

tls_flags := ["--insecure-skip-tls-verify" | data.settings.wait.insecureSkipTLSVerify == true]

flags := [concat("=", ["--timeout", text]) |
	text := trim_space(input.object.metadata.annotations["podtide.io/wait-timeout"])
	syntax.is_duration(text)
]
