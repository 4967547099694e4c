package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/planner/provisioning"
)

// match is a new machine and the request that it will serve.
type match struct {
	request *v1alpha1.NodeRequest
	machine cloud.Machine
}

// matchMachines pairs unbound machines with waiting requests, so that as many requests as possible get the zone that they need.
// It also returns the requests that got no machine.
func (s *groupState) matchMachines(waiting []*v1alpha1.NodeRequest) (matches []match, left []*v1alpha1.NodeRequest) {
	machines, left := s.unbound(), slices.Clone(waiting)
	for _, pass := range []struct{ inZone, needsZone bool }{{true, true}, {true, false}, {false, false}, {false, true}} {
		machines = slices.DeleteFunc(machines, func(machine cloud.Machine) bool {
			at := slices.IndexFunc(left, func(r *v1alpha1.NodeRequest) bool {
				return (r.Spec.Zone == machine.Zone) == pass.inZone && r.Spec.NeedsZone == pass.needsZone && s.canBind(machine, r)
			})
			if at >= 0 {
				matches, left = append(matches, match{left[at], machine}), slices.Delete(left, at, at+1)
			}
			return at >= 0
		})
	}
	return matches, left
}

// recordZoneMisses counts, in the group's status, each needed zone where the cloud launched nothing, and clears the count of
// each zone where it did. It is idempotent.
func (c *Controller) recordZoneMisses(ctx context.Context, s *groupState, matches []match, waiting []*v1alpha1.NodeRequest) error {
	reached, newest := map[string]bool{}, map[string]time.Time{}
	for _, m := range matches {
		reached[m.machine.Zone] = true
	}
	for _, request := range waiting {
		if created := request.CreationTimestamp.Time; created.After(newest[request.Spec.Zone]) {
			newest[request.Spec.Zone] = created
		}
	}
	missed := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return !m.request.Spec.NeedsZone || reached[m.request.Spec.Zone] })
	for _, m := range missed {
		c.Recorder.Event(s.group, corev1.EventTypeWarning, "ZoneMissed", "Launch "+m.request.Name,
			fmt.Sprintf("NodeRequest %s needed zone %s, and the cloud chose %q; for pods tied to a zone, use a group per zone", m.request.Name, m.request.Spec.Zone, m.machine.Zone))
	}
	return c.updateStatus(ctx, s.group, func(group *v1alpha1.NodeGroup) {
		records := slices.DeleteFunc(group.Status.ZoneMisses, func(record v1alpha1.ZoneMiss) bool { return reached[record.Zone] })
		for _, m := range missed {
			zone := m.request.Spec.Zone
			at := slices.IndexFunc(records, func(record v1alpha1.ZoneMiss) bool { return record.Zone == zone })
			if at < 0 {
				at, records = len(records), append(records, v1alpha1.ZoneMiss{Zone: zone})
			}
			records[at] = provisioning.AfterZoneMiss(records[at], len(s.PicksZoneFrom), newest[zone], c.Now())
		}
		group.Status.ZoneMisses = records
	})
}
