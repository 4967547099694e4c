package planner

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// Some clouds choose the zone of a group's new machine. Such an offer is a gamble for a pod that is tied to a zone:
// it is taken after any other of the same priority, never to save money, and only so many times.

const (
	// leastZoneTries is how many launches in a row may miss a zone before it is set aside. A group of more zones gets one for each.
	leastZoneTries = 3
	// firstZonePause doubles each time, so that what a pod which never gets its zone costs grows only with the logarithm of its wait.
	firstZonePause = time.Hour
)

// zonesPickedFrom is empty if the group's machines start in the zone that they are asked for.
func zonesPickedFrom(group *v1alpha1.NodeGroup) []string {
	if group.Status.Cloud == nil {
		return nil
	}
	return group.Status.Cloud.PicksZoneFrom
}

// AfterZoneMiss returns the record of a zone once the cloud has put a machine that was needed there somewhere else.
// requestedAt dates the newest request that waits for the zone, so that machines asked for together count once.
func AfterZoneMiss(record v1alpha1.ZoneMiss, zones int, requestedAt, now time.Time) v1alpha1.ZoneMiss {
	const mostDoublings = 12
	if !requestedAt.After(record.RequestedAt.Time) || isSetAside(record, now) {
		return record
	}
	record.Count, record.RequestedAt, record.SetAsideUntil = record.Count+1, metav1.NewTime(requestedAt), nil
	if tries := int32(max(zones, leastZoneTries)); record.Count%tries == 0 {
		record.SetAsideUntil = new(metav1.NewTime(now.Add(firstZonePause << min(record.Count/tries-1, mostDoublings))))
	}
	return record
}

func isSetAside(record v1alpha1.ZoneMiss, now time.Time) bool {
	return record.SetAsideUntil != nil && record.SetAsideUntil.After(now)
}

func (g *group) missesOf(zone string) v1alpha1.ZoneMiss {
	if at := slices.IndexFunc(g.Status.ZoneMisses, func(m v1alpha1.ZoneMiss) bool { return m.Zone == zone }); at >= 0 {
		return g.Status.ZoneMisses[at]
	}
	return v1alpha1.ZoneMiss{}
}

// addOtherZones gives an offer the nodes that it may become instead.
func (s *state) addOtherZones(o *offer) {
	for _, zone := range zonesPickedFrom(o.group.NodeGroup) {
		if other := o.Offering; zone != o.Zone {
			other.Zone = zone
			o.instead = append(o.instead, s.cluster.NewNode(o.group.futureNode(other, o.template.Name)))
		}
	}
	if record := o.group.missesOf(o.Zone); len(o.instead) > 0 && isSetAside(record, s.now) {
		o.missed = &record
		s.lookAgainAt(record.SetAsideUntil.Time)
	}
}

// isGamble reports whether the cloud may put the offer's machine where the load cannot run.
func (s *state) isGamble(o *offer, l load) bool {
	for _, other := range o.instead {
		if l.needsSite && s.cluster.Site(other) != s.cluster.Site(o.template) {
			return true
		}
		for needs := range l.needs {
			if !needs.MetBy(other) {
				return true
			}
		}
	}
	return false
}

// isLostGamble reports whether the load needs a zone that the cloud has missed too often.
func (s *state) isLostGamble(o *offer, l load) bool { return o.missed != nil && s.isGamble(o, l) }

func (s *state) needsZone(planned *node) bool {
	return len(planned.offer.instead) > 0 && s.isGamble(planned.offer, s.loadOf(planned.incoming()))
}

func (o *offer) whyMissed() plan.Reason {
	return because("zone-missed", "group %s: the pod needs zone %s, but the cloud chooses this group's zones and chose another %d times in a row; "+
		"add a group that is only in %s, or wait for the next try at %s", o.group.Name, o.Zone, o.missed.Count, o.Zone, timestamp(o.missed.SetAsideUntil.Time))
}

// holdsAMiss keeps a machine that missed its zone while the tries go on. Clouds fill their emptiest zone, so without it the next would miss too.
func (s *state) holdsAMiss(n *node) *plan.Reason {
	if n.request == nil || !n.request.Spec.NeedsZone || n.bought.Zone == n.request.Spec.Zone || len(n.group.nodes) >= int(n.group.Spec.MaxSize) {
		return nil
	}
	record := n.group.missesOf(n.request.Spec.Zone)
	until := record.RequestedAt.Add(BootTimeout(n.group.NodeGroup))
	if record.Count == 0 || record.SetAsideUntil != nil || !until.After(s.now) {
		return nil
	}
	s.lookAgainAt(until)
	return &plan.Reason{Code: "seeking-zone", Message: fmt.Sprintf("started in the wrong zone, and is kept so that the cloud picks another zone for the next machine; a pod needs one in %s", record.Zone)}
}
