package planner

import (
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// findShortfalls says why a group stays below its minSize or its spare capacity, given the stand-ins that got no room.
func (s *state) findShortfalls(spare []*scheduling.Pod) {
	for _, g := range s.groups {
		// A group with no offerings is a search by tags, or has a condition that says what is wrong.
		if len(g.Offerings) == 0 || g.DeletionTimestamp != nil {
			continue
		}
		if g.staying < int(g.Spec.MinSize) {
			reason := because(codeMinSize, "is below its minSize, with %d of %d machines; %s", g.staying, g.Spec.MinSize, s.whyNoMachine(g).Message)
			s.plan.Shortfalls = append(s.plan.Shortfalls, plan.Shortfall{Group: g.Name, Reason: reason})
		}
		if left, _ := partition(spare, func(pod *scheduling.Pod) bool { return pod.Spec.NodeSelector[v1alpha1.LabelNodeGroup] == g.Name }); len(left) > 0 {
			reason := because(codeSpare, "has no capacity for %d of its %d spare pods; %s", len(left), g.Spec.Spare.Pods, s.verdict(left[0], g, s.offersOf(g)).Message)
			s.plan.Shortfalls = append(s.plan.Shortfalls, plan.Shortfall{Group: g.Name, Reason: reason})
		}
	}
}

func (s *state) offersOf(g *group) []*offer {
	offers, _ := partition(s.allOffers(), func(o *offer) bool { return o.group == g })
	return offers
}

func (s *state) whyNoMachine(g *group) plan.Reason {
	offers := s.offersOf(g)
	if len(offers) == 0 {
		return g.whyNoOffers()
	}
	return s.whyNotBought(offers)
}

// whyNotBought takes offers that would do, so either a limit or a recent failure stands in their way.
func (s *state) whyNotBought(offers []*offer) plan.Reason {
	if at := slices.IndexFunc(offers, func(o *offer) bool { return o.failure == nil }); at >= 0 {
		return s.budgets.refusal(offers[at])
	}
	o := offers[0]
	return because("set-aside", "group %s: %s is in back-off until %s: %s", o.group.Name, o.Machine, timestamp(o.failure.SetAsideUntil.Time), o.failure.Message)
}
