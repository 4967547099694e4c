// Package planner decides which machines to launch and which nodes to remove. It is a pure function of a snapshot and a time.
// All decisions are made in one pass over one simulated cluster, so provisioning, consolidation and rebalancing never rely on
// the same free capacity or undo each other.
//
// Three packages do the work, and this one turns their result into a plan:
//
//	simulation    builds the simulated cluster: nodes, pods, launch options and limits
//	provisioning  places pending pods, and plans launches for those that fit on no node
//	disruption    plans consolidation, expiration, repair and rebalancing
package planner

import (
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/disruption"
	"github.com/podtide/podtide/internal/autoscaling/planner/provisioning"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
)

// Decide returns the full plan: provisioning and then disruption.
func Decide(snapshot *plan.Snapshot, now time.Time) plan.Plan {
	r := provision(snapshot, now)
	r.disruptions = disruption.Plan(r.Provisioner)
	return r.report()
}

// Provision plans only launches, with no disruption. It is much faster than Decide in a large cluster.
func Provision(snapshot *plan.Snapshot, now time.Time) plan.Plan {
	return provision(snapshot, now).report()
}

func provision(snapshot *plan.Snapshot, now time.Time) *reporter {
	r := &reporter{Provisioner: provisioning.New(simulation.New(snapshot, now))}
	r.Plan.Machines = r.describeMachines()
	r.Provision()
	return r
}
