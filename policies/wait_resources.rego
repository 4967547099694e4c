# podtide-wait's resources. One of the pod's own containers is the model: podtide-wait asks for nothing that it lacks,
# and for no more than it has. An init container never runs beside it, so the pod's totals and QoS class stay as they
# were, and with them what quotas, LimitRanges and the scheduler make of the pod.
package podtide.policies.wait

resources[bound] := amounts if {
	some bound in ["requests", "limits"]
	amounts := {name: amount(name, bound) | some name in resource_names}
	count(amounts) > 0
}

# The model has the highest memory limit. Rego sorts text after numbers, so no limit is the highest of all.
model := max([[memory_limit(container), object.get(container, "resources", {})] |
	some container in input.object.spec.containers
])[1]

memory_limit(container) := size(container.resources.limits.memory) if {
	size(container.resources.limits.memory) > 0
} else := "none"

resource_names contains name if some name in ["cpu", "memory"]

resource_names contains name if {
	some bound in ["requests", "limits"]
	some name, _ in data.settings.wait.resources[bound]
}

# Left out, these would get the LimitRange's default, which may be more than the pod has.
resource_names contains name if {
	some range in container_ranges
	some field in ["min", "max", "default", "defaultRequest", "maxLimitRequestRatio"]
	some name, _ in range[field]
}

container_ranges := [range | some range in input.facts.limitRanges; range.type == "Container"]

amount(name, bound) := wanted if {
	not awaits_default_limit(name)
	minimums := [range.min[name] | some range in container_ranges]
	wanted := largest(array.concat([setting(name, bound)], minimums))
	size(wanted) < size(model[bound][name])
} else := model[bound][name]

setting(name, bound) := data.settings.wait.resources.requests[name] if {
	bound == "requests"
	data.settings.wait.resources.requests[name] != null
	not request_follows_limit(name)
} else := data.settings.wait.resources.limits[name] if {
	data.settings.wait.resources.limits[name] != null
}

# A lower request would cost a Guaranteed pod its class, or could break a LimitRange's ratio.
request_follows_limit(name) if size(model.requests[name]) == size(model.limits[name])

request_follows_limit(name) if {
	some range in container_ranges
	range.maxLimitRequestRatio[name]
}

# A pod in a file has yet to get its LimitRange's defaults. Both containers will get this limit, so they need the same request.
awaits_default_limit(name) if {
	not model.limits[name]
	some range in container_ranges
	some field in ["default", "max"]
	range[field][name]
}

largest(quantities) := max([[size(quantity), quantity] | some quantity in quantities])[1]

size(quantity) := units.parse(sprintf("%v", [quantity]))
