# METADATA
# title: Default requests
# description: Gives each container the requests that it lacks. Kubernetes has already defaulted a request that has a limit.
package podtide.policies.requests

defaults contains {"spec": {list: [{"name": container.name, "resources": {"requests": data.settings.requests.amounts}}]}} if {
	input.object.kind == "Pod"
	some list in ["containers", "initContainers"]
	some container in input.object.spec[list]
}
