package planner

import (
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// findShortfalls reports why a group stays below its minSize or spare capacity. spare holds the placeholder pods that fit
// nowhere.
func (s *simulation) findShortfalls(spare []*scheduling.Pod) {
	for _, g := range s.groups {
		// A group with no offerings is either a template for discovery by tags, or already has a condition that reports the
		// problem.
		if len(g.Offerings) == 0 || g.DeletionTimestamp != nil {
			continue
		}
		if g.plannedSize < int(g.Spec.MinSize) {
			reason := because(codeMinSize, "is below its minSize, with %d of %d machines; %s", g.plannedSize, g.Spec.MinSize, s.whyNoMachine(g).Message)
			s.plan.Shortfalls = append(s.plan.Shortfalls, plan.Shortfall{Group: g.Name, Reason: reason})
		}
		if left, _ := partition(spare, func(pod *scheduling.Pod) bool { return pod.Spec.NodeSelector[v1alpha1.LabelNodeGroup] == g.Name }); len(left) > 0 {
			reason := because(codeSpare, "has no capacity for %d of its %d spare pods; %s", len(left), g.Spec.Spare.Pods, s.whyGroupCannotRun(left[0], g, s.optionsOf(g)).Message)
			s.plan.Shortfalls = append(s.plan.Shortfalls, plan.Shortfall{Group: g.Name, Reason: reason})
		}
	}
}

func (s *simulation) optionsOf(g *group) []*launchOption {
	options, _ := partition(s.allOptions(), func(o *launchOption) bool { return o.group == g })
	return options
}

func (s *simulation) whyNoMachine(g *group) plan.Reason {
	options := s.optionsOf(g)
	if len(options) == 0 {
		return g.whyNoOptions()
	}
	return s.whyNotLaunched(options)
}

// whyNotLaunched takes options that would fit, so the reason is either a limit or a back-off.
func (s *simulation) whyNotLaunched(options []*launchOption) plan.Reason {
	if at := slices.IndexFunc(options, func(o *launchOption) bool { return o.failure == nil }); at >= 0 {
		return s.limits.whyExceeded(options[at])
	}
	o := options[0]
	return because("set-aside", "group %s: %s is in back-off until %s: %s", o.group.Name, o.Machine, timestamp(o.failure.SetAsideUntil.Time), o.failure.Message)
}
