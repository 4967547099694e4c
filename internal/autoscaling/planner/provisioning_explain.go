package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// explain says, group by group, why no machine would help each pod.
func (s *state) explain(pods []*scheduling.Pod) {
	byGroup := map[*group][]*offer{}
	for _, o := range s.allOffers() {
		byGroup[o.group] = append(byGroup[o.group], o)
	}
	known := map[scheduling.Shape][]plan.GroupVerdict{}
	for _, pod := range pods {
		// A reason about a volume names the pod's own claim, so it cannot be shared.
		verdicts, found := known[pod.Shape]
		if !found || slices.ContainsFunc(verdicts, func(v plan.GroupVerdict) bool { return v.Code == "volume-topology" }) {
			verdicts = nil
			for _, g := range s.groups {
				verdicts = append(verdicts, plan.GroupVerdict{Group: g.Name, Reason: s.verdict(pod, g, byGroup[g])})
			}
			known[pod.Shape] = verdicts
		}
		s.refuse(pod, summarise(verdicts), verdicts...)
	}
}

// closeness orders the codes from the refusal that is furthest from a cure to the nearest.
var closeness = []string{
	"no-offerings", "untolerated-taint", "node-selector", "volume-topology", scheduling.CodeResources,
	"host-port", "volume-in-use", "pod-affinity", "pod-anti-affinity", "topology-spread",
	"cluster-limit", "max-size", "zone-missed", "set-aside", codeBackoff,
}

func closer(a, b plan.Reason) int {
	return cmp.Compare(slices.Index(closeness, a.Code), slices.Index(closeness, b.Code))
}

func (s *state) verdict(pod *scheduling.Pod, g *group, offers []*offer) plan.Reason {
	if len(offers) == 0 {
		return g.whyNoOffers()
	}
	pod, backoff := s.withoutBackoff(pod, g)
	suited, _ := partition(offers, func(o *offer) bool { return pod.Needs.MetBy(o.template) })
	roomy, _ := partition(suited, func(o *offer) bool { return o.template.Free.Holds(pod.Footprint.Beside(nil)) })
	allowed, _ := partition(roomy, func(o *offer) bool { return s.cluster.TiesAllow(pod, o.template) })
	inGroup := func(o *offer) plan.Reason {
		refusal := s.cluster.Refusal(pod, o.template)
		return because(refusal.Code, "group %s: the pod %s", g.Name, refusal.Message)
	}
	switch {
	case len(suited) == 0:
		return slices.MaxFunc([]plan.Reason{inGroup(offers[0]), inGroup(offers[len(offers)-1])}, closer)
	case len(roomy) == 0:
		return s.shortage(pod, g, suited)
	case len(allowed) == 0:
		return inGroup(roomy[0])
	}
	l := s.loadOf([]*scheduling.Pod{pod})
	lost, allowed := partition(allowed, func(o *offer) bool { return s.isLostGamble(o, l) })
	if len(allowed) == 0 {
		return lost[0].whyMissed()
	}
	if backoff != nil {
		return *backoff
	}
	return s.whyNotBought(allowed)
}

func (g *group) whyNoOffers() plan.Reason {
	switch {
	case g.DeletionTimestamp != nil:
		return because("no-offerings", "group %s is being deleted", g.Name)
	case g.Problem != "":
		return because("no-offerings", "group %s has no machine types to launch: %s", g.Name, g.Problem)
	case len(g.Offerings) > 0:
		return because("no-offerings", "group %s has no machine types to launch: none matches its spec.requirements", g.Name)
	}
	return because("no-offerings", "group %s has no machine types to launch", g.Name)
}

func (s *state) shortage(pod *scheduling.Pod, g *group, offers []*offer) plan.Reason {
	// From the last, because a missing GPU says more than too little CPU.
	for i, amount := range slices.Backward(pod.Footprint.Beside(nil)) {
		roomiest := slices.MaxFunc(offers, func(a, b *offer) int { return cmp.Compare(a.template.Free[i], b.template.Free[i]) }).template
		if amount == 0 || amount <= roomiest.Free[i] {
			continue
		}
		name, offered := s.cluster.ResourceName(i), "at most "+scheduling.Quantity(i, roomiest.Free[i])
		switch {
		case roomiest.Allocatable[i] == 0:
			offered = "none"
		case name == corev1.ResourcePods:
			offered = "none after DaemonSets"
		case roomiest.Free[i] < roomiest.Allocatable[i]:
			offered += " after DaemonSets"
		}
		return because(scheduling.CodeResources, "needs %s %s; group %s offers %s", scheduling.Quantity(i, amount), name, g.Name, offered)
	}
	return because(scheduling.CodeResources, "group %s has no single machine type that fits all of the pod's requests", g.Name)
}

// summarise leads with the groups that came closest, since that is where the cure is.
func summarise(verdicts []plan.GroupVerdict) plan.Reason {
	const shown = 4
	if len(verdicts) == 0 {
		return because("no-groups", "fits on no existing node, and there is no NodeGroup to launch one from")
	}
	sorted := slices.Clone(verdicts)
	slices.SortStableFunc(sorted, func(a, b plan.GroupVerdict) int { return closer(b.Reason, a.Reason) })
	var clauses []string
	lastNeed := ""
	for _, verdict := range sorted[:min(shown, len(sorted))] {
		need, answer, split := strings.Cut(verdict.Message, "; ")
		if split && need == lastNeed {
			clauses = append(clauses, answer)
		} else {
			clauses = append(clauses, verdict.Message)
		}
		lastNeed = need
	}
	if len(sorted) > shown {
		clauses = append(clauses, fmt.Sprintf("%d more groups cannot run it either", len(sorted)-shown))
	}
	return plan.Reason{Code: sorted[0].Code, Message: strings.Join(clauses, "; ")}
}
