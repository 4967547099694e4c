package disruption

import (
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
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

func tooManyUnready(s *simulation.Simulation) *plan.Reason {
	total, failed := 0, 0
	for _, n := range s.Nodes {
		if n.Object == nil || n.IsGone() || (n.Stage != simulation.Ready && n.Stage != simulation.Unready) {
			continue
		}
		total++
		if n.Stage == simulation.Unready && (n.Group != nil || s.Now.Sub(n.Object.CreationTimestamp.Time) > newNodeGrace) {
			failed++
		}
	}
	if failed <= 1 || float64(failed) <= maxUnreadyShare*float64(total) {
		return nil
	}
	return new(plan.Because("many-unready", "%d of %d nodes are not Ready, which may be a network or control plane outage; no node is removed until more are Ready", failed, total))
}

// repair replaces a node that has stayed NotReady. Its pods are already down, so the drain doesn't wait for the new machine.
func (d *disruptor) repair(n *simulation.Node) bool {
	if n.Stage != simulation.Unready {
		return false
	}
	since := nodestate.ReadyCondition(n.Object).LastTransitionTime.Time
	due := nodestate.RepairDue(n.Group.NodeGroup, n.Object)
	switch {
	case n.CordonedByOthers():
		// A node that was cordoned and then went down is probably under maintenance.
		d.keep(n, plan.Because("cordoned", "is not Ready, and was cordoned by someone else"))
		return true
	case d.SkipsWaits():
	case due.After(d.Now):
		d.RequeueAt(due)
		d.keep(n, plan.Because(codeWaiting, "is not Ready; will be replaced at %s unless it recovers", plan.Timestamp(due)))
		return true
	case d.repairs >= maxRepairs:
		d.keep(n, plan.Because(codeDisruptionBudget, "is not Ready, but only %d nodes are repaired at a time", maxRepairs))
		return true
	}
	d.repairs++
	pods := d.simulateDrain(n)
	if len(d.startingFor(n)) == 0 {
		d.launchInPlaceOf(n, pods)
	}
	reason := plan.Because(plan.CodeUnready, "is not Ready")
	if !since.IsZero() {
		reason.Message = "has not been Ready since " + plan.Timestamp(since)
	}
	d.record(&Disruption{Reason: reason, Phase: v1alpha1.DisruptionDraining}, n)
	d.remove(n, reason, d.cordoned(n, plan.CodeUnready))
	return true
}
