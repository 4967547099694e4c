# METADATA
# title: Topology spread
# description: Spreads an application's replicas over zones, unless the pod has its own spread constraints.
package podtide.policies.spread

defaults contains {"spec": {"topologySpreadConstraints": [{
	"topologyKey": "topology.kubernetes.io/zone",
	"maxSkew": 1,
	"whenUnsatisfiable": "ScheduleAnyway",
	"labelSelector": {"matchLabels": application},
}]}} if {
	input.object.kind == "Pod"
	object.get(input.object.spec, "topologySpreadConstraints", []) == []
	application := object.filter(input.object.metadata.labels, data.settings.spread.labels)
	count(application) > 0
}
