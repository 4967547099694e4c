package disruption

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
)

// replaceIfDrifted replaces a drifted node if its group's rollout is ready for another.
func (d *disruptor) replaceIfDrifted(n *simulation.Node) bool {
	r := d.rollouts[n.Group]
	onlyRemoved := len(n.ReschedulablePods()) == 0 && len(n.PlannedPods()) == 0 && !atMinSize(n.Group)
	//chaos:guard a drifted node is replaced
	if r == nil || n.Drift == "" || onlyRemoved || neededForPods(n) != nil {
		return false
	}
	if reason := cmp.Or(r.whyNotNow(), d.overDisruptionBudget(n.Group, plan.CodeDrifted, d.budgetUsed), d.inCooldown(n.Group)); reason != nil {
		// While new nodes are on trial or have failed, nothing else may replace the old ones. Nor may expiration skip the trial.
		held := r.stopped() || r.inDoubt() && (r.Batch != nil || expired(d.Simulation, n))
		if d.awaitsRollout[n] = reason; held {
			d.keep(n, *reason)
		}
		return held
	}
	if d.keepIfUndrainable(n) {
		return true
	}
	healthy := readyWorkloads(n)
	cmd, possible := d.simulateReplacement(n, r.inDoubt())
	if !possible {
		d.keep(n, plan.Because("needed", "has drifted, but no machine can be launched to replace it"))
		return true
	}
	cmd.reason = plan.Because(plan.CodeDrifted, "has drifted: %s", n.Drift)
	if d.commit(cmd); !n.Postponed {
		r.addToBatch(healthy)
	}
	return true
}

func (d *disruptor) inCooldown(g *simulation.Group) *plan.Reason {
	end := cooldownEnd(g, d.Now)
	if !end.After(d.Now) || d.SkipsWaits() {
		return nil
	}
	d.RequeueAt(end)
	return new(plan.Because(codeWaiting, "has drifted; the group's cooldown lasts until %s", plan.Timestamp(end)))
}

// simulateReplacement drains a node that goes whatever that saves. A trial first asks for a new machine of the node's own group,
// since free capacity or another group's machine would show nothing about what this group launches.
func (d *disruptor) simulateReplacement(n *simulation.Node, trial bool) (cmd command, possible bool) {
	cmd.nodes = []*simulation.Node{n}
	for _, ownGroupOnly := range slices.Compact([]bool{trial, false}) {
		checkpoint := d.Cluster.Checkpoint()
		pods, options := d.simulateDrain(n), d.trustedOptions()
		if ownGroupOnly {
			options = lists.Filter(d.AvailableOptions(), func(o *simulation.LaunchOption) bool { return o.Group == n.Group })
		}
		if cmd.replacements, pods = d.replaceNode(n, pods, options, !ownGroupOnly); len(pods) == 0 && n.Group.PlannedSize >= effectiveMinSize(n.Group) {
			return cmd, true
		}
		d.Cluster.Rollback(checkpoint)
	}
	return cmd, false
}

// trustedOptions leaves out the groups whose new nodes are in doubt, so that only a trial moves running pods to one.
func (d *disruptor) trustedOptions() []*simulation.LaunchOption {
	return lists.Filter(d.AvailableOptions(), func(o *simulation.LaunchOption) bool { return !d.rollouts[o.Group].inDoubt() })
}

// whyRolloutStops says why a node that is being replaced must stay after all.
func (d *disruptor) whyRolloutStops(n *simulation.Node, disruption *Disruption) *plan.Reason {
	for _, replacement := range disruption.Replacements {
		if r := d.rollouts[replacement.Group]; r.stopped() {
			return new(plan.Because(codeRolloutStopped, "was to be replaced by %s, but the rollout of that group has stopped: %s", replacement.MachineName(), r.Stopped))
		}
	}
	switch r := d.rollouts[n.Group]; {
	case disruption.Reason.Code != plan.CodeDrifted:
	case r.stopped():
		return r.whyNotNow()
	case r == nil, r.Batch == nil, n.Drift == "":
		// Its replacement was launched from what the group no longer is, or nothing would check its pods.
		return new(plan.Because("needed", "the group has changed since its replacement began"))
	}
	return nil
}

// findUnsuitableTargets returns the nodes that a rollout will soon drain, and the new ones of a rollout that is failing.
func (d *disruptor) findUnsuitableTargets() sets.Set[*simulation.Node] {
	nodes := sets.New[*simulation.Node]()
	for g, r := range d.rollouts {
		proceeds := !r.stopped() && !r.failing && d.allowedDisruptions(g, plan.CodeDrifted) > 0
		for _, n := range g.Nodes {
			if n.Drift == "" && (r.stopped() || r.failing) || n.Drift != "" && proceeds && cmp.Or(d.blockers.forRemoval(n), d.blockers.forDrain(n)) == nil {
				nodes.Insert(n)
			}
		}
	}
	return nodes
}
