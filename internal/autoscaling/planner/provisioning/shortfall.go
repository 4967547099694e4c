package provisioning

import (
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// findShortfalls reports why a group stays below its minSize or spare capacity. spare holds the placeholder pods that fit
// nowhere.
func (p *Provisioner) findShortfalls(spare []*scheduling.Pod) {
	for _, g := range p.Groups {
		// A group with no offerings is either a template for discovery by tags, or already has a condition that reports the
		// problem.
		if len(g.Offerings) == 0 || g.DeletionTimestamp != nil {
			continue
		}
		if g.BelowMinSize() {
			reason := plan.Because(plan.CodeMinSize, "is below its minSize, with %d of %d machines; %s", g.PlannedSize, g.Spec.MinSize, p.whyNoMachine(g).Message)
			p.Plan.Shortfalls = append(p.Plan.Shortfalls, plan.Shortfall{Group: g.Name, Reason: reason})
		}
		if left := lists.Filter(spare, func(pod *scheduling.Pod) bool { return pod.Spec.NodeSelector[v1alpha1.LabelNodeGroup] == g.Name }); len(left) > 0 {
			reason := plan.Because(plan.CodeSpare, "has no capacity for %d of its %d spare pods; %s", len(left), g.Spec.Spare.Pods, p.whyGroupCannotRun(left[0], g).Message)
			p.Plan.Shortfalls = append(p.Plan.Shortfalls, plan.Shortfall{Group: g.Name, Reason: reason})
		}
	}
}

func (p *Provisioner) whyNoMachine(g *simulation.Group) plan.Reason {
	options := p.OptionsOf(g)
	if len(options) == 0 {
		return whyNoOptions(g)
	}
	return p.whyNotLaunched(options)
}

// whyNotLaunched takes options that would fit, so the reason is either a limit or a back-off.
func (p *Provisioner) whyNotLaunched(options []*simulation.LaunchOption) plan.Reason {
	if at := slices.IndexFunc(options, func(o *simulation.LaunchOption) bool { return o.Failure == nil }); at >= 0 {
		return p.Limits.WhyExceeded(options[at])
	}
	o := options[0]
	return plan.Because("set-aside", "group %s: %s is in back-off until %s: %s", o.Group.Name, o.Machine, plan.Timestamp(o.Failure.SetAsideUntil.Time), o.Failure.Message)
}
