package planner

import (
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

const (
	// maxRepairs is how many unready nodes are replaced at once.
	maxRepairs = 2
	// maxUnreadyShare of a cluster's nodes may be unready, or else one, before that looks like a fault of the network or the control plane.
	maxUnreadyShare = 0.2
	// newNodeGrace keeps another autoscaler's booting nodes from being counted as failed.
	newNodeGrace = 5 * time.Minute
)

func (s *state) tooManyUnready() *plan.Reason {
	total, failed := 0, 0
	for _, n := range s.nodes {
		if n.object == nil || n.isGone() || (n.stage != ready && n.stage != unready) {
			continue
		}
		total++
		if n.stage == unready && (n.group != nil || s.now.Sub(n.object.CreationTimestamp.Time) > newNodeGrace) {
			failed++
		}
	}
	if failed <= 1 || float64(failed) <= maxUnreadyShare*float64(total) {
		return nil
	}
	return new(because("many-unready", "%d of %d nodes are not Ready, which may be a network or control plane outage; no node is removed until more are Ready", failed, total))
}

// repair replaces a node that has stayed NotReady. Its pods are down already, so the drain does not wait for the new machine.
func (k *shrinker) repair(n *node) bool {
	if n.stage != unready {
		return false
	}
	since := readyCondition(n.object).LastTransitionTime.Time
	due := RepairDue(n.group.NodeGroup, n.object)
	switch {
	case n.cordonedByOthers():
		// A cordon and then silence is what maintenance looks like.
		k.keep(n, because("cordoned", "is not Ready, and was cordoned by someone else"))
		return true
	case k.waitsAreOver(n.group):
	case due.After(k.now):
		k.lookAgainAt(due)
		k.keep(n, because(codeWaiting, "is not Ready; will be replaced at %s unless it recovers", timestamp(due)))
		return true
	case k.repairs >= maxRepairs:
		k.keep(n, because(codeBudget, "is not Ready, but only %d nodes are repaired at a time", maxRepairs))
		return true
	}
	k.repairs++
	pods := k.vacate(n)
	if len(k.replacements[n]) == 0 {
		bought, _ := k.buyReplacements([]*node{n}, k.move(pods), k.available())
		for _, replacement := range bought {
			replacement.replaces, replacement.paused = []string{n.Name}, n.group.Spec.Paused
		}
	}
	reason := because(plan.CodeUnready, "is not Ready")
	if !since.IsZero() {
		reason.Message = "has not been Ready since " + timestamp(since)
	}
	k.remove(n, reason, k.cordoned(n, plan.CodeUnready))
	return true
}
