# METADATA
# title: Security context
# description: Fills in what Pod Security restricted asks for. Values that the pod already has are kept.
package podtide.policies.security

defaults contains {"spec": {"securityContext": data.settings.security.pod}} if {
	input.object.kind == "Pod"
	not windows
}

defaults contains {"spec": {list: [{"name": container.name, "securityContext": data.settings.security.container}]}} if {
	input.object.kind == "Pod"
	not windows
	some list in ["containers", "initContainers"]
	some container in input.object.spec[list]
	not container.securityContext.privileged
}

windows if input.object.spec.os.name == "windows"
