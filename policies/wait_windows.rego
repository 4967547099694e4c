# Whether a pod may run on Windows, where podtide-wait would never start. Few such pods set spec.os.
package podtide.policies.wait

os_labels := {"kubernetes.io/os", "beta.kubernetes.io/os"}

build_label := "node.kubernetes.io/windows-build"

may_run_on_windows if input.object.spec.os.name == "windows"

may_run_on_windows if {
	names_windows
	not requires_linux
}

names_windows if {
	some label in os_labels
	[label, "windows"] in selected
}

names_windows if {
	some entry in selected
	entry[0] == build_label
}

names_windows if {
	some term in required_terms
	some requirement in term.matchExpressions
	asks_for_windows(requirement)
	not only_linux(term)
}

names_windows if {
	some toleration in input.object.spec.tolerations
	lower(toleration.value) == "windows"
}

names_windows if startswith(input.facts.runtimeClass.handler, "runhcs")

names_windows if input.object.spec.securityContext.windowsOptions.hostProcess

names_windows if {
	some container in input.object.spec.containers
	container.securityContext.windowsOptions.hostProcess
}

requires_linux if input.object.spec.os.name == "linux"

requires_linux if {
	some label in os_labels
	[label, "linux"] in selected
}

requires_linux if {
	count(required_terms) > 0
	every term in required_terms {
		only_linux(term)
	}
}

selected contains [label, value] if some label, value in input.object.spec.nodeSelector

# The API server has merged this into a pod's selector already, but not into a template's.
selected contains [label, value] if some label, value in input.facts.runtimeClass.nodeSelector

required_terms := input.object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms

asks_for_windows(requirement) if {
	requirement.key in os_labels
	some value in requirement.values
	[requirement.operator, value] in {["In", "windows"], ["NotIn", "linux"]}
}

asks_for_windows(requirement) if {
	requirement.key == build_label
	requirement.operator in {"In", "Exists"}
}

only_linux(term) if {
	some requirement in term.matchExpressions
	requirement.key in os_labels
	[requirement.operator, "windows" in requirement.values] in {["In", false], ["NotIn", true]}
}
