package provisioning

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
)

// For some groups the cloud picks the zone of a new machine, so a launch may miss the zone that a pod needs. For such a pod,
// these groups are tried after others of the same priority, are never used for consolidation, and back off after repeated
// misses.

const (
	// minZoneAttempts is how many launches in a row may miss a zone before it is backed off. A group with more zones gets one
	// attempt per zone.
	minZoneAttempts = 3
	// firstZoneBackoff doubles each time, so the cost of a pod that never gets its zone grows only logarithmically with time.
	firstZoneBackoff = time.Hour
)

// AfterZoneMiss updates a zone's record after a machine that was needed there started elsewhere. requestedAt is the time of the
// newest NodeRequest that waits for the zone, so that machines requested together count as one miss.
func AfterZoneMiss(record v1alpha1.ZoneMiss, zones int, requestedAt, now time.Time) v1alpha1.ZoneMiss {
	const maxDoublings = 12
	if !requestedAt.After(record.RequestedAt.Time) || simulation.InBackoff(record, now) {
		return record
	}
	record.Count, record.RequestedAt, record.SetAsideUntil = record.Count+1, metav1.NewTime(requestedAt), nil
	if tries := int32(max(zones, minZoneAttempts)); record.Count%tries == 0 {
		record.SetAsideUntil = new(metav1.NewTime(now.Add(firstZoneBackoff << min(record.Count/tries-1, maxDoublings))))
	}
	return record
}

// mayMissZone reports whether the cloud may start the option's machine in a zone where the pods cannot run.
func (p *Provisioner) mayMissZone(o *simulation.LaunchOption, summary PodSummary) bool {
	for _, other := range o.OtherZones {
		if summary.dependsOnDomain && p.Cluster.FailureDomain(other) != p.Cluster.FailureDomain(o.Template) {
			return true
		}
		for constraints := range summary.constraints {
			if !constraints.Matches(other) {
				return true
			}
		}
	}
	return false
}

// zoneInBackoff reports whether the pods need a zone that is backed off because the cloud missed it too often.
func (p *Provisioner) zoneInBackoff(o *simulation.LaunchOption, summary PodSummary) bool {
	return o.ZoneBackoff != nil && p.mayMissZone(o, summary)
}

// NeedsZone reports whether the cloud may start a planned machine in a zone where its pods cannot run.
func (p *Provisioner) NeedsZone(planned *simulation.Node) bool {
	return len(planned.Option.OtherZones) > 0 && p.mayMissZone(planned.Option, p.SummaryOf(planned.PlannedPods()))
}

func zoneBackoffReason(o *simulation.LaunchOption) plan.Reason {
	return plan.Because("zone-missed", "group %s: the pod needs zone %s, but the cloud chooses this group's zones and chose another %d times in a row; "+
		"add a group that is only in %s, or wait for the next try at %s", o.Group.Name, o.Zone, o.ZoneBackoff.Count, o.Zone, plan.Timestamp(o.ZoneBackoff.SetAsideUntil.Time))
}
