# podtide-wait's resources are capped by those of one of the pod's own containers, the reference: it gets no request or
# limit that the reference lacks, and none that is higher. An init container doesn't run alongside the others, so the pod's
# effective requests and QoS class don't change, and ResourceQuotas, LimitRanges and the scheduler treat it as before.
package podtide.policies.wait

resources[bound] := amounts if {
	some bound in ["requests", "limits"]
	amounts := {name: amount(name, bound) | some name in resource_names}
	count(amounts) > 0
}

# The reference is the container with the highest memory limit. Rego sorts strings after numbers, so "none" is the highest.
reference := max([[memory_limit(container), object.get(container, "resources", {})] |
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
	size(wanted) < size(reference[bound][name])
} else := reference[bound][name]

setting(name, bound) := data.settings.wait.resources.requests[name] if {
	bound == "requests"
	data.settings.wait.resources.requests[name] != null
	not request_follows_limit(name)
} else := data.settings.wait.resources.limits[name] if {
	data.settings.wait.resources.limits[name] != null
}

# A lower request would change a Guaranteed pod's QoS class, or could break a LimitRange's ratio.
request_follows_limit(name) if size(reference.requests[name]) == size(reference.limits[name])

request_follows_limit(name) if {
	some range in container_ranges
	range.maxLimitRequestRatio[name]
}

# A pod in a file has yet to get its LimitRange's defaults. Both containers will get this limit, so they need the same request.
awaits_default_limit(name) if {
	not reference.limits[name]
	some range in container_ranges
	some field in ["default", "max"]
	range[field][name]
}

largest(quantities) := max([[size(quantity), quantity] | some quantity in quantities])[1]

size(quantity) := units.parse(sprintf("%v", [quantity]))
