package planner

import (
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// blockedByCloud says why none of the group's nodes may be removed for now.
func (g *group) blockedByCloud() *plan.Reason {
	switch {
	case g.Problem != "":
		return new(because("cloud-failed", "is kept while the cloud provider of group %s is failing: %s", g.Name, g.Problem))
	case g.Status.Cloud != nil && g.Status.Cloud.Upgrading != "":
		return new(because("upgrading", "group %s is being upgraded: %s", g.Name, g.Status.Cloud.Upgrading))
	}
	return nil
}

// effectiveMinSize is the larger of minSize and the cloud's own minimum, below which a drained machine could not be terminated.
func (g *group) effectiveMinSize() int {
	if g.Status.Cloud != nil {
		return int(max(g.Spec.MinSize, g.Status.Cloud.MinSize))
	}
	return int(g.Spec.MinSize)
}

// replaceInterrupted launches replacements for machines that the cloud is reclaiming, without waiting for their pods to be
// evicted.
func (d *disruptor) replaceInterrupted() {
	for _, n := range d.nodes {
		if n.object == nil || n.request == nil || !n.request.Status.Failure.Interrupts() || len(d.replacements[n]) > 0 {
			continue
		}
		// simulateDrain decrements plannedSize, which already excludes a terminating node.
		n.group.plannedSize++
		replacements, _ := d.provisionReplacements([]*node{n}, d.reschedule(d.simulateDrain(n)), d.availableOptions())
		for _, replacement := range replacements {
			replacement.replaces, replacement.paused = []string{n.Name}, n.group.Spec.Paused
		}
	}
}
