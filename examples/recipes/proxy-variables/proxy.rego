# METADATA
# title: Proxy variables
# description: Sets each variable in both letter cases, since programs disagree, unless the container sets either.
package podtide.policies.proxy

defaults contains {"spec": {list: [{"name": container.name, "env": variables}]}} if {
	input.object.kind == "Pod"
	some list in ["containers", "initContainers"]
	some container in input.object.spec[list]
	own := {upper(variable.name) | some variable in container.env}
	variables := [{"name": spelling, "value": value} |
		some name, value in data.settings.proxy.variables
		not name in own
		some spelling in [name, lower(name)]
	]
}
