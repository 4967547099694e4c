package planner

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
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

// zonesPickedFrom returns the zones that the cloud picks from. It is empty if machines start in the requested zone.
func zonesPickedFrom(group *v1alpha1.NodeGroup) []string {
	if group.Status.Cloud == nil {
		return nil
	}
	return group.Status.Cloud.PicksZoneFrom
}

// AfterZoneMiss updates a zone's record after a machine that was needed there started elsewhere. requestedAt is the time of the
// newest NodeRequest that waits for the zone, so that machines requested together count as one miss.
func AfterZoneMiss(record v1alpha1.ZoneMiss, zones int, requestedAt, now time.Time) v1alpha1.ZoneMiss {
	const maxDoublings = 12
	if !requestedAt.After(record.RequestedAt.Time) || inBackoff(record, now) {
		return record
	}
	record.Count, record.RequestedAt, record.SetAsideUntil = record.Count+1, metav1.NewTime(requestedAt), nil
	if tries := int32(max(zones, minZoneAttempts)); record.Count%tries == 0 {
		record.SetAsideUntil = new(metav1.NewTime(now.Add(firstZoneBackoff << min(record.Count/tries-1, maxDoublings))))
	}
	return record
}

func inBackoff(record v1alpha1.ZoneMiss, now time.Time) bool {
	return record.SetAsideUntil != nil && record.SetAsideUntil.After(now)
}

func (g *group) missesOf(zone string) v1alpha1.ZoneMiss {
	if at := slices.IndexFunc(g.Status.ZoneMisses, func(m v1alpha1.ZoneMiss) bool { return m.Zone == zone }); at >= 0 {
		return g.Status.ZoneMisses[at]
	}
	return v1alpha1.ZoneMiss{}
}

// addOtherZones gives an option a template node for each other zone that the cloud may pick.
func (s *simulation) addOtherZones(o *launchOption) {
	for _, zone := range zonesPickedFrom(o.group.NodeGroup) {
		if other := o.Offering; zone != o.Zone {
			other.Zone = zone
			o.otherZones = append(o.otherZones, s.cluster.NewNode(o.group.templateNode(other, o.template.Name)))
		}
	}
	if record := o.group.missesOf(o.Zone); len(o.otherZones) > 0 && inBackoff(record, s.now) {
		o.zoneBackoff = &record
		s.requeueAt(record.SetAsideUntil.Time)
	}
}

// mayMissZone reports whether the cloud may start the option's machine in a zone where the pods cannot run.
func (s *simulation) mayMissZone(o *launchOption, summary podSummary) bool {
	for _, other := range o.otherZones {
		if summary.dependsOnDomain && s.cluster.FailureDomain(other) != s.cluster.FailureDomain(o.template) {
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
func (s *simulation) zoneInBackoff(o *launchOption, summary podSummary) bool {
	return o.zoneBackoff != nil && s.mayMissZone(o, summary)
}

func (s *simulation) needsZone(planned *node) bool {
	return len(planned.option.otherZones) > 0 && s.mayMissZone(planned.option, s.summaryOf(planned.plannedPods()))
}

func (o *launchOption) zoneBackoffReason() plan.Reason {
	return because("zone-missed", "group %s: the pod needs zone %s, but the cloud chooses this group's zones and chose another %d times in a row; "+
		"add a group that is only in %s, or wait for the next try at %s", o.group.Name, o.Zone, o.zoneBackoff.Count, o.Zone, timestamp(o.zoneBackoff.SetAsideUntil.Time))
}

// keptForZoneRetry keeps a machine that started in the wrong zone while the retries go on. Clouds fill their emptiest zone, so
// if this machine were removed, the next one would start in the same wrong zone.
func (s *simulation) keptForZoneRetry(n *node) *plan.Reason {
	if n.request == nil || !n.request.Spec.NeedsZone || n.offering.Zone == n.request.Spec.Zone || len(n.group.nodes) >= int(n.group.Spec.MaxSize) {
		return nil
	}
	record := n.group.missesOf(n.request.Spec.Zone)
	until := record.RequestedAt.Add(BootTimeout(n.group.NodeGroup))
	if record.Count == 0 || record.SetAsideUntil != nil || !until.After(s.now) {
		return nil
	}
	s.requeueAt(until)
	return &plan.Reason{Code: "seeking-zone", Message: fmt.Sprintf("started in the wrong zone, and is kept so that the cloud picks another zone for the next machine; a pod needs one in %s", record.Zone)}
}
