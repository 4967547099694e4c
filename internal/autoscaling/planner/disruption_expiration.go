package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

func (k *shrinker) replaceIfExpired(n *node) bool {
	if !k.expired(n) || n.awaitsPods() != nil {
		return false
	}
	maxAge := n.group.Spec.ScaleDown.MaxAge.Or(0)
	if k.keepIfBlocked(n) {
		return true
	}
	mark := k.cluster.Mark()
	bought, left := k.buyReplacements([]*node{n}, k.move(k.vacate(n)), k.available())
	if len(left) > 0 || n.group.staying < int(n.group.Spec.MinSize) {
		k.cluster.Rollback(mark)
		k.keep(n, because("needed", "is older than its maxAge of %s, but no machine can be launched to replace it", maxAge))
		return true
	}
	k.depart(departure{nodes: []*node{n}, bought: bought, reason: because(plan.CodeExpired, "is older than its maxAge of %s", maxAge)})
	return true
}

func (s *state) expired(n *node) bool {
	if n.group == nil || n.object.CreationTimestamp.IsZero() {
		return false
	}
	maxAge := n.group.Spec.ScaleDown.MaxAge.Or(0)
	if maxAge == 0 {
		return false
	}
	due := n.object.CreationTimestamp.Add(maxAge)
	s.lookAgainAt(due)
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

// pastDeadline reports whether the node's pods are to be evicted though they lose work or data.
func (s *state) pastDeadline(n *node) bool {
	deadline := n.deadline()
	if deadline.IsZero() {
		return false
	}
	s.lookAgainAt(deadline)
	return !deadline.After(s.now)
}

// findOverdue lists the expired nodes that the plan keeps.
func (s *state) findOverdue() {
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
