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

// explain reports, for each pod and each group, why no launch would help.
func (s *simulation) explain(pods []*scheduling.Pod) {
	byGroup := map[*group][]*launchOption{}
	for _, o := range s.allOptions() {
		byGroup[o.group] = append(byGroup[o.group], o)
	}
	known := map[scheduling.EquivalenceClass][]plan.GroupReason{}
	for _, pod := range pods {
		// A reason about a volume names the pod's own claim, so it cannot be reused for another pod.
		reasons, found := known[pod.EquivalenceClass]
		if !found || slices.ContainsFunc(reasons, func(v plan.GroupReason) bool { return v.Code == "volume-topology" }) {
			reasons = nil
			for _, g := range s.groups {
				reasons = append(reasons, plan.GroupReason{Group: g.Name, Reason: s.whyGroupCannotRun(pod, g, byGroup[g])})
			}
			known[pod.EquivalenceClass] = reasons
		}
		s.markUnschedulable(pod, combineReasons(reasons), reasons...)
	}
}

// codesByProgress orders reason codes by how close the pod came to getting a machine, closest last.
var codesByProgress = []string{
	"no-offerings", "untolerated-taint", "node-selector", "volume-topology", scheduling.CodeResources,
	"host-port", "volume-in-use", "pod-affinity", "pod-anti-affinity", "topology-spread",
	"cluster-limit", "max-size", "zone-missed", "set-aside", codeBackoff,
}

func compareProgress(a, b plan.Reason) int {
	return cmp.Compare(slices.Index(codesByProgress, a.Code), slices.Index(codesByProgress, b.Code))
}

func (s *simulation) whyGroupCannotRun(pod *scheduling.Pod, g *group, options []*launchOption) plan.Reason {
	if len(options) == 0 {
		return g.whyNoOptions()
	}
	pod, backoff := s.withoutBackoff(pod, g)
	matching, _ := partition(options, func(o *launchOption) bool { return pod.NodeConstraints.Matches(o.template) })
	largeEnough, _ := partition(matching, func(o *launchOption) bool { return o.template.Free.Fits(pod.Resources.RequestsWith(nil)) })
	allowed, _ := partition(largeEnough, func(o *launchOption) bool { return s.cluster.FitsInterPod(pod, o.template) })
	inGroup := func(o *launchOption) plan.Reason {
		reason := s.cluster.Filter(pod, o.template)
		return because(reason.Code, "group %s: the pod %s", g.Name, reason.Message)
	}
	switch {
	case len(matching) == 0:
		return slices.MaxFunc([]plan.Reason{inGroup(options[0]), inGroup(options[len(options)-1])}, compareProgress)
	case len(largeEnough) == 0:
		return s.insufficientResource(pod, g, matching)
	case len(allowed) == 0:
		return inGroup(largeEnough[0])
	}
	summary := s.summaryOf([]*scheduling.Pod{pod})
	backedOff, allowed := partition(allowed, func(o *launchOption) bool { return s.zoneInBackoff(o, summary) })
	if len(allowed) == 0 {
		return backedOff[0].zoneBackoffReason()
	}
	if backoff != nil {
		return *backoff
	}
	return s.whyNotLaunched(allowed)
}

func (g *group) whyNoOptions() plan.Reason {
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

func (s *simulation) insufficientResource(pod *scheduling.Pod, g *group, options []*launchOption) plan.Reason {
	// Extended resources come last. Check them first, because a missing GPU explains more than too little CPU.
	for i, amount := range slices.Backward(pod.Resources.RequestsWith(nil)) {
		largest := slices.MaxFunc(options, func(a, b *launchOption) int { return cmp.Compare(a.template.Free[i], b.template.Free[i]) }).template
		if amount == 0 || amount <= largest.Free[i] {
			continue
		}
		name, offered := s.cluster.ResourceName(i), "at most "+scheduling.Quantity(i, largest.Free[i])
		switch {
		case largest.Allocatable[i] == 0:
			offered = "none"
		case name == corev1.ResourcePods:
			offered = "none after DaemonSets"
		case largest.Free[i] < largest.Allocatable[i]:
			offered += " after DaemonSets"
		}
		return because(scheduling.CodeResources, "needs %s %s; group %s offers %s", scheduling.Quantity(i, amount), name, g.Name, offered)
	}
	return because(scheduling.CodeResources, "group %s has no single machine type that fits all of the pod's requests", g.Name)
}

// combineReasons joins the groups' reasons into one. The groups that came closest go first, since they are the easiest to fix.
func combineReasons(reasons []plan.GroupReason) plan.Reason {
	const shown = 4
	if len(reasons) == 0 {
		return because("no-groups", "fits on no existing node, and there is no NodeGroup to launch one from")
	}
	sorted := slices.Clone(reasons)
	slices.SortStableFunc(sorted, func(a, b plan.GroupReason) int { return compareProgress(b.Reason, a.Reason) })
	var clauses []string
	lastNeed := ""
	for _, reason := range sorted[:min(shown, len(sorted))] {
		need, answer, split := strings.Cut(reason.Message, "; ")
		if split && need == lastNeed {
			clauses = append(clauses, answer)
		} else {
			clauses = append(clauses, reason.Message)
		}
		lastNeed = need
	}
	if len(sorted) > shown {
		clauses = append(clauses, fmt.Sprintf("%d more groups cannot run it either", len(sorted)-shown))
	}
	return plan.Reason{Code: sorted[0].Code, Message: strings.Join(clauses, "; ")}
}
