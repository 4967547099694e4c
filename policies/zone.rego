# METADATA
# title: Volume zones
# description: Requires the zone of a pod's bound volumes, so that any autoscaler can tell where its node must be.
package podtide.policies.zone

label := "topology.kubernetes.io/zone"

defaults contains {"spec": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}} if {
	input.object.kind == "Pod"
	object.get(input.object.spec, "nodeName", "") == ""
	count(reachable) > 0
	not changes_spread
	in_zone := {"matchExpressions": [{"key": label, "operator": "In", "values": sort(shared)}]}
	terms := {"nodeSelectorTerms": array.concat([in_zone], without_zone)}
}

warn contains sprintf("no zone has all of this pod's volumes, so it can't be scheduled: %s", [claim_zones]) if {
	count(shared) == 0
}

warn contains sprintf("this pod's node selector or affinity rules out its volumes' zone: %s", [claim_zones]) if {
	count(shared) > 0
	count(reachable) == 0
}

# A node with no zone label may be able to attach the volumes, so the scheduler decides.
without_zone := [{"matchExpressions": [{"key": label, "operator": "DoesNotExist"}]} | input.facts.nodeWithoutZone]

# A spread constraint counts only the nodes that the pod's node affinity allows, unless it says otherwise.
changes_spread if {
	some constraint in input.object.spec.topologySpreadConstraints
	not constraint.nodeAffinityPolicy == "Ignore"
	not only_ranks_within_zones(constraint)
}

# Such a constraint scores each node by the pods on it or in its zone, so excluding other zones changes nothing.
only_ranks_within_zones(constraint) if {
	constraint.whenUnsatisfiable == "ScheduleAnyway"
	constraint.topologyKey in {label, "kubernetes.io/hostname"}
}

zonal[volume.claim] := {zone | some zone in volume.zones} if {
	some volume in input.facts.volumes
	count(volume.zones) > 0
}

shared := intersection({zones | some zones in zonal}) if count(zonal) > 0

claim_zones := concat(", ", [sprintf("claim %s is in %s", [claim, concat(" or ", zones)]) | some claim, zones in zonal])

# The shared zones that the pod's own node selector and affinity allow.
reachable contains zone if {
	some zone in shared
	object.get(input.object.spec, ["nodeSelector", label], zone) == zone

	required := ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"]
	some term in object.get(input.object.spec, required, [{}])
	not rules_out(term, zone)
}

rules_out(term, zone) if {
	some requirement in term.matchExpressions
	requirement.key == label
	listed := zone in object.get(requirement, "values", [])
	[requirement.operator, listed] in {["In", false], ["NotIn", true], ["DoesNotExist", false]}
}
