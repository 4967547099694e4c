package planner

import (
	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// heldByCloud says why none of the group's nodes may be removed for now.
func (g *group) heldByCloud() *plan.Reason {
	switch {
	case g.Problem != "":
		return new(because("cloud-failed", "is kept while the cloud provider of group %s is failing: %s", g.Name, g.Problem))
	case g.Status.Cloud != nil && g.Status.Cloud.Upgrading != "":
		return new(because("upgrading", "group %s is being upgraded: %s", g.Name, g.Status.Cloud.Upgrading))
	}
	return nil
}

// floor is the size below which the group is not shrunk. A node drained below the cloud's own minimum could not be ended.
func (g *group) floor() int {
	if g.Status.Cloud != nil {
		return int(max(g.Spec.MinSize, g.Status.Cloud.MinSize))
	}
	return int(g.Spec.MinSize)
}

// spotRefusals is how many of a group's spot offerings may lack capacity before the rest are not tried either.
const spotRefusals = 3

// setSpotAside makes a group fall back to on-demand without trying each of its thousands of spot offerings first.
func (s *state) setSpotAside(failures map[groupOffering]*v1alpha1.Failure) {
	for _, g := range s.groups {
		var latest *v1alpha1.Failure
		refusals := 0
		for failed, failure := range failures {
			if failed.group != g.Name || failed.key.CapacityType != v1alpha1.CapacitySpot {
				continue
			}
			switch failure.Reason {
			case v1alpha1.FailureNoCapacity:
				refusals++
			case v1alpha1.FailureQuota:
				refusals += spotRefusals
			default:
				continue
			}
			if latest == nil || latest.SetAsideUntil.Before(&failure.SetAsideUntil) {
				latest = failure
			}
		}
		if refusals < spotRefusals {
			continue
		}
		offered := map[offering.Key]bool{}
		for _, o := range g.Offerings {
			offered[o.Key] = true
		}
		for key := range offered {
			onDemand := offering.Key{Machine: key.Machine, Zone: key.Zone, CapacityType: v1alpha1.CapacityOnDemand}
			if spot := (groupOffering{g.Name, key}); key != onDemand && offered[onDemand] && failures[spot] == nil {
				failures[spot] = latest
			}
		}
	}
}

// replaceInterrupted buys room for the pods of machines that the cloud is taking back, without waiting for them to be evicted.
func (k *shrinker) replaceInterrupted() {
	for _, n := range k.nodes {
		if n.object == nil || n.request == nil || !n.request.Status.Failure.Interrupts() || len(k.replacements[n]) > 0 {
			continue
		}
		// A leaving node is already out of the count that vacate lowers.
		n.group.staying++
		bought, _ := k.buyReplacements([]*node{n}, k.move(k.vacate(n)), k.available())
		for _, replacement := range bought {
			replacement.replaces, replacement.paused = []string{n.Name}, n.group.Spec.Paused
		}
	}
}
