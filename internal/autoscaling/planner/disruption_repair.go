package planner

import (
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

const (
	// maxRepairs is how many unready nodes are replaced at once.
	maxRepairs = 2
	// maxUnreadyShare is the fraction of nodes that may be not Ready before all removals stop, because more suggests a network
	// or control plane outage. A single node never counts as an outage.
	maxUnreadyShare = 0.2
	// newNodeGrace keeps another autoscaler's booting nodes from being counted as failed.
	newNodeGrace = 5 * time.Minute
)

func (s *simulation) tooManyUnready() *plan.Reason {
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

// repair replaces a node that has stayed NotReady. Its pods are already down, so the drain doesn't wait for the new machine.
func (d *disruptor) repair(n *node) bool {
	if n.stage != unready {
		return false
	}
	since := readyCondition(n.object).LastTransitionTime.Time
	due := RepairDue(n.group.NodeGroup, n.object)
	switch {
	case n.cordonedByOthers():
		// A node that was cordoned and then went down is probably under maintenance.
		d.keep(n, because("cordoned", "is not Ready, and was cordoned by someone else"))
		return true
	case d.skipsWaits(n.group):
	case due.After(d.now):
		d.requeueAt(due)
		d.keep(n, because(codeWaiting, "is not Ready; will be replaced at %s unless it recovers", timestamp(due)))
		return true
	case d.repairs >= maxRepairs:
		d.keep(n, because(codeDisruptionBudget, "is not Ready, but only %d nodes are repaired at a time", maxRepairs))
		return true
	}
	d.repairs++
	pods := d.simulateDrain(n)
	if len(d.replacements[n]) == 0 {
		replacements, _ := d.provisionReplacements([]*node{n}, d.reschedule(pods), d.availableOptions())
		for _, replacement := range replacements {
			replacement.replaces, replacement.paused = []string{n.Name}, n.group.Spec.Paused
		}
	}
	reason := because(plan.CodeUnready, "is not Ready")
	if !since.IsZero() {
		reason.Message = "has not been Ready since " + timestamp(since)
	}
	d.remove(n, reason, d.cordoned(n, plan.CodeUnready))
	return true
}
