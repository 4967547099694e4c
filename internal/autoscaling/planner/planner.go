// Package planner decides which machines to launch and which nodes to remove. It is a pure function of a snapshot and a time.
// All decisions are made in one pass over one simulated cluster, so provisioning, consolidation and rebalancing never rely on
// the same free capacity or undo each other.
//
// The files fall into three parts:
//
//	simulation*.go    builds the simulated cluster: nodes, pods, launch options and limits
//	provisioning*.go  places pending pods, and plans launches for those that fit on no node
//	disruption*.go    consolidation, expiration, repair and rebalancing
//
// report*.go then turns the simulated cluster into a plan.
package planner

import (
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// Decide returns the full plan: provisioning and then disruption.
func Decide(snapshot *plan.Snapshot, now time.Time) plan.Plan {
	s := newSimulation(snapshot, now)
	s.provision()
	s.disrupt()
	s.findOverdue()
	return s.report()
}

// Provision plans only launches, with no disruption. It is much faster than Decide in a large cluster.
func Provision(snapshot *plan.Snapshot, now time.Time) plan.Plan {
	s := newSimulation(snapshot, now)
	s.provision()
	return s.report()
}
