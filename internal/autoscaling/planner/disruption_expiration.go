package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

func (d *disruptor) replaceIfExpired(n *node) bool {
	if !d.expired(n) || n.neededForPods() != nil {
		return false
	}
	maxAge := n.group.Spec.ScaleDown.MaxAge.Or(0)
	if d.keepIfUndrainable(n) {
		return true
	}
	checkpoint := d.cluster.Checkpoint()
	replacements, left := d.provisionReplacements([]*node{n}, d.reschedule(d.simulateDrain(n)), d.availableOptions())
	if len(left) > 0 || n.group.plannedSize < int(n.group.Spec.MinSize) {
		d.cluster.Rollback(checkpoint)
		d.keep(n, because("needed", "is older than its maxAge of %s, but no machine can be launched to replace it", maxAge))
		return true
	}
	d.commit(command{nodes: []*node{n}, replacements: replacements, reason: because(plan.CodeExpired, "is older than its maxAge of %s", maxAge)})
	return true
}

func (s *simulation) expired(n *node) bool {
	if n.group == nil || n.object.CreationTimestamp.IsZero() {
		return false
	}
	maxAge := n.group.Spec.ScaleDown.MaxAge.Or(0)
	if maxAge == 0 {
		return false
	}
	due := n.object.CreationTimestamp.Add(maxAge)
	s.requeueAt(due)
	return !due.After(s.now)
}

// deadline returns when the node's maxAgeGracePeriod ends, or the zero time if it has none.
func (n *node) deadline() time.Time {
	scaleDown := &n.group.Spec.ScaleDown
	maxAge, grace := scaleDown.MaxAge.Or(0), scaleDown.MaxAgeGracePeriod.Or(-1)
	if maxAge == 0 || grace < 0 || n.object.CreationTimestamp.IsZero() {
		return time.Time{}
	}
	return n.object.CreationTimestamp.Add(maxAge).Add(grace)
}

// pastDeadline reports whether the node's maxAgeGracePeriod is over, so that pods are evicted even if they lose work or data.
func (s *simulation) pastDeadline(n *node) bool {
	deadline := n.deadline()
	if deadline.IsZero() {
		return false
	}
	s.requeueAt(deadline)
	return !deadline.After(s.now)
}

// findOverdue lists the expired nodes that the plan keeps.
func (s *simulation) findOverdue() {
	for _, keep := range s.plan.Keep {
		n := s.byName[keep.Node]
		if n == nil || !s.expired(n) {
			continue
		}
		overdue := plan.Overdue{
			Node: keep.Node, Group: n.group.Name, Reason: keep.Reason,
			Since: n.object.CreationTimestamp.Add(n.group.Spec.ScaleDown.MaxAge.Or(0)).UTC(), Deadline: n.deadline().UTC(),
		}
		if overdue.Deadline.IsZero() && slices.Contains(lostWorkCodes, keep.Code) {
			overdue.Message += "; set scaleDown.maxAgeGracePeriod to evict it after a deadline"
		}
		s.plan.Overdue = append(s.plan.Overdue, overdue)
	}
	slices.SortFunc(s.plan.Overdue, func(a, b plan.Overdue) int { return cmp.Compare(a.Node, b.Node) })
}
