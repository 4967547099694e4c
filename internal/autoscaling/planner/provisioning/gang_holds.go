package provisioning

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// A gang's machine is held from its launch until the whole gang has Ready nodes. Its node is cordoned meanwhile, which every
// scheduler respects and DaemonSets ignore. So it is still empty if the cloud fails to deliver the rest.

// Hold is the plan for a machine that stays cordoned for a gang.
type Hold struct {
	Gang   string
	Reason plan.Reason
	// Release means that the gang will not use the machine, so it is to be terminated.
	Release bool
}

// HoldOn returns the hold on a machine, if it has one after this plan.
func (p *Provisioner) HoldOn(n *simulation.Node) (hold Hold, held bool) {
	hold, held = p.holds[n]
	return hold, held
}

// isHeld takes a machine that was launched for a gang. It is cordoned when it registers.
//
//chaos:guard a gang's nodes stay cordoned
func isHeld(n *simulation.Node) bool {
	return !n.Paused && !n.Marks.Draining() && (n.Marks.HeldFor != "" || (n.Stage == simulation.Starting && n.Request.Status.Phase != v1alpha1.PhaseReady))
}

// holdMachines keeps other pods off the machines of gangs that still want them.
func (p *Provisioner) holdMachines() {
	for _, g := range p.gangs {
		if g.wantsRoom {
			for _, n := range g.held {
				p.holds[n] = Hold{Gang: g.String()}
			}
		}
	}
}

// deadline is when the gang stops waiting for the rest of its machines, or zero if it has none yet.
func (p *Provisioner) deadline(g *gangState) (deadline time.Time) {
	for _, n := range g.held {
		// A creation time in the future is left when the clock is set back.
		due := plan.NotAfter(cmp.Or(n.Request.CreationTimestamp.Time, p.Now), p.Now).Add(nodestate.BootTimeout(n.Group.NodeGroup))
		if deadline.IsZero() || due.Before(deadline) {
			deadline = due
		}
	}
	return deadline
}

func (p *Provisioner) isOverdue(g *gangState) bool {
	return len(g.held) > 0 && !p.deadline(g).After(p.Now)
}

// decideHolds decides on each held machine, once every gang has had its turn.
func (p *Provisioner) decideHolds(open *openNodes, options []*simulation.LaunchOption) {
	holding := lists.Filter(p.gangs, func(g *gangState) bool { return g.wantsRoom && len(g.held) > 0 })
	p.poolParts(holding, open)
	for _, g := range holding {
		switch {
		case len(g.held) == 0:
		case g.placed != nil:
			p.holdUntilWhole(g)
		case p.isOverdue(g):
			g.gaveUp = "the rest of its machines did not come within the group's bootTimeout"
			p.release(g, g.held, g.gaveUp, true)
		case len(g.pending) > 0 && p.isBackedOff(g.pending[0], g.held[0].Group):
			g.gaveUp = "the rest of its machines did not come, and its launches are backed off"
			p.release(g, g.held, g.gaveUp, false)
		case p.fitsWithoutPart(g, open, options):
			g.movesOn = true
			p.release(g, g.held, "the rest of its machines did not come, so it tries another zone or machine type", false)
		default:
			deadline := p.deadline(g)
			p.RequeueAt(deadline)
			p.hold(g, g.held, plan.Because(codeAwaitsGang, "is held for %s, which lacks other machines; will be released at %s unless they come", g, plan.Timestamp(deadline)))
		}
	}
}

const codeAwaitsGang = "awaits-gang"

// poolParts completes one gang with the machines of others that are incomplete too. If they have shared out the cloud's last
// machines, they would otherwise all release theirs, and all try again together.
func (p *Provisioner) poolParts(gangs []*gangState, open *openNodes) {
	stuck := lists.Filter(gangs, (*gangState).isWaiting)
	for i, g := range stuck {
		pool := slices.Clone(g.held)
		for _, other := range stuck[i+1:] {
			pool = append(pool, other.held...)
		}
		if len(pool) == len(g.held) || !p.placeGang(g, gangScope{held: pool, nodes: open.forGang(g)}) {
			continue
		}
		for _, other := range stuck[i+1:] {
			var taken []*simulation.Node
			taken, other.held = lists.Partition(other.held, func(n *simulation.Node) bool { return slices.Contains(g.placed.nodes, n) })
			g.held = append(g.held, taken...)
		}
	}
}

// holdUntilWhole opens the gang's Ready machines once they are enough for it. A ProvisioningRequest's also wait for its first pod.
func (p *Provisioner) holdUntilWhole(g *gangState) {
	used, unused := lists.Partition(g.held, func(n *simulation.Node) bool { return slices.Contains(g.placed.nodes, n) })
	p.release(g, unused, "it has room on other machines", false)
	switch {
	case !g.hasReadyRoom():
		p.hold(g, used, plan.Because(codeAwaitsGang, "is held for %s until all of its machines are Ready", g))
	case !slices.ContainsFunc(g.members, func(pod *scheduling.Pod) bool { return pod.Demand == scheduling.DemandPod }):
		p.hold(g, used, plan.Because(codeAwaitsGang, "is held for %s until its pods arrive", g))
	default:
		ready, starting := lists.Partition(used, isReady)
		p.hold(g, starting, plan.Because(codeAwaitsGang, "is held for %s until it is Ready", g))
		for _, n := range ready {
			delete(p.holds, n)
		}
	}
}

func isReady(n *simulation.Node) bool { return n.Stage == simulation.Ready && !n.AwaitsLabels }

// hasReadyRoom takes a gang that has been placed.
func (g *gangState) hasReadyRoom() bool {
	ready := map[*scheduling.Node]bool{}
	for _, n := range g.placed.nodes {
		ready[n.Node] = isReady(n)
	}
	pods := lists.Filter(g.placed.pods, func(pod *scheduling.Pod) bool { return ready[pod.PlacedOn()] })
	return g.isMetBy(pods)
}

// GangReadyAt returns when the last node that the pod's gang is placed on became Ready, or zero for a pod in no such gang.
func (p *Provisioner) GangReadyAt(pod *scheduling.Pod) time.Time {
	g := p.gangOf[pod]
	if g == nil || g.placed == nil {
		return time.Time{}
	}
	if g.placed.readyAt.IsZero() {
		for _, n := range g.placed.nodes {
			if !isReady(n) {
				g.placed.readyAt = p.Now
			} else if condition := nodestate.ReadyCondition(n.Object); condition != nil {
				g.placed.readyAt = lists.Latest(g.placed.readyAt, condition.LastTransitionTime.Time)
			}
		}
	}
	return g.placed.readyAt
}

func (p *Provisioner) hold(g *gangState, nodes []*simulation.Node, reason plan.Reason) {
	for _, n := range nodes {
		p.holds[n] = Hold{Gang: g.String(), Reason: reason}
	}
}

// release gives machines up. That counts as a failed launch if the cloud had delivered any of them.
func (p *Provisioner) release(g *gangState, nodes []*simulation.Node, why string, timedOut bool) {
	key := p.breakerKey(g.String())
	for _, n := range nodes {
		p.holds[n] = Hold{Gang: g.String(), Release: true, Reason: plan.Because(plan.CodeGangIncomplete, "was launched for %s, but %s", g, why)}
		record := *cmp.Or(p.breakers[key][n.Group], &v1alpha1.LaunchBackoff{})
		counts := nodestate.ProviderID(n.Request) != "" && n.Group.LaunchNumber(n.Request.Name) > record.CountedUpTo
		if counts {
			record.Failures++
		}
		if counts || (timedOut && !record.TimedOut) {
			p.storeBackoff(n.Group, v1alpha1.LaunchBackoff{
				Workload: key, Failures: max(record.Failures, 1), TimedOut: timedOut || record.TimedOut, LastFailure: metav1.NewTime(p.Now.Truncate(time.Second)),
				Message: fmt.Sprintf("machine %s was released because %s", n.Request.Name, why), CountedUpTo: n.Group.NewestLaunch, ObservedGeneration: n.Group.Generation,
			})
		}
	}
}

// fitsWithoutPart reports whether only its own machines keep the gang, under some limit, from trying elsewhere.
func (p *Provisioner) fitsWithoutPart(g *gangState, open *openNodes, options []*simulation.LaunchOption) bool {
	limits, checkpoint := slices.Clone(p.Limits), p.Cluster.Checkpoint()
	defer func() {
		p.Cluster.Rollback(checkpoint)
		copy(p.Limits, limits)
		g.placed = nil
	}()
	for _, n := range g.held {
		p.Uncount(n)
	}
	return p.placeGang(g, gangScope{nodes: open.forGang(g), options: options})
}
