// Package planner decides which machines to launch and which nodes to remove. It is a pure function of a
// snapshot and a time. One pass makes every decision on one scratch copy of the cluster, so that provisioning,
// consolidation and rebalancing can never count on the same room or undo each other.
package planner

import (
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// Decide makes the whole plan.
func Decide(snapshot *plan.Snapshot, now time.Time) plan.Plan {
	s := newState(snapshot, now)
	s.supply()
	s.shrink()
	s.findOverdue()
	return s.report()
}

// Provision makes only the part of the plan that serves pending pods. It is much quicker in a large cluster.
func Provision(snapshot *plan.Snapshot, now time.Time) plan.Plan {
	s := newState(snapshot, now)
	s.supply()
	return s.report()
}
