# METADATA
# title: Packing scheduler
# description: Assigns pods to the packing scheduler, but only while it is running.
package podtide.policies.scheduler

# This is an override because the API server fills in default-scheduler before any webhook sees the pod.
overrides contains {"spec": {"schedulerName": data.settings.scheduler.name}} if {
	packable
	alive
}

warn contains message if {
	packable
	not alive
	message := sprintf(
		"%s is not running (Lease %s is stale or absent), so the default scheduler places this pod",
		[data.settings.scheduler.name, input.facts.scheduler.lease],
	)
}

alive if input.facts.scheduler.alive

alive if data.settings.scheduler.lease == "none"

packable if {
	input.object.kind == "Pod"
	object.get(input.object.spec, "schedulerName", "") in {"", "default-scheduler"}
	object.get(input.object.spec, "nodeName", "") == ""
	not owned_by_daemon_set
}

owned_by_daemon_set if {
	some owner in input.object.metadata.ownerReferences
	owner.kind == "DaemonSet"
}
