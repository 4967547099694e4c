package provisioning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// explain reports, for each pod and each group, why no launch would help.
func (p *Provisioner) explain(pods []*scheduling.Pod) {
	known := map[scheduling.EquivalenceClass][]plan.GroupReason{}
	for _, pod := range pods {
		// A reason about a volume names the pod's own claim, so it cannot be reused for another pod.
		reasons, found := known[pod.EquivalenceClass]
		if !found || slices.ContainsFunc(reasons, func(v plan.GroupReason) bool { return v.Code == "volume-topology" }) {
			reasons = nil
			for _, g := range p.Groups {
				reasons = append(reasons, plan.GroupReason{Group: g.Name, Reason: p.whyGroupCannotRun(pod, g)})
			}
			known[pod.EquivalenceClass] = reasons
		}
		p.MarkUnschedulable(pod, combineReasons(reasons), reasons...)
	}
}

// codesByProgress orders reason codes by how close the pod came to getting a machine, closest last.
var codesByProgress = []string{
	"no-offerings", "untolerated-taint", "node-selector", "volume-topology", scheduling.CodeResources,
	scheduling.CodeDevices, scheduling.CodeClaimTooCostly, scheduling.CodeClaimAllocated,
	"host-port", "volume-in-use", "pod-affinity", "pod-anti-affinity", "topology-spread",
	"cluster-limit", "group-limit", "max-size", "reservation-full", "zone-missed", "set-aside", codeBackoff,
}

func compareProgress(a, b plan.Reason) int {
	return cmp.Compare(slices.Index(codesByProgress, a.Code), slices.Index(codesByProgress, b.Code))
}

func (p *Provisioner) whyGroupCannotRun(pod *scheduling.Pod, g *simulation.Group) plan.Reason {
	options := p.OptionsOf(g)
	if len(options) == 0 {
		return whyNoOptions(g)
	}
	pod, backoff := p.withoutBackoff(pod, g)
	matching := lists.Filter(options, func(o *simulation.LaunchOption) bool { return pod.NodeConstraints.Matches(o.Template) })
	largeEnough := lists.Filter(matching, func(o *simulation.LaunchOption) bool { return o.Template.Free.Fits(pod.Resources.RequestsWith(nil)) })
	allowed := lists.Filter(largeEnough, func(o *simulation.LaunchOption) bool {
		return p.Cluster.FitsInterPod(pod, o.Template) && p.Cluster.FitsDevices(pod, o.Template)
	})
	inGroup := func(o *simulation.LaunchOption) plan.Reason {
		reason := p.Cluster.Filter(pod, o.Template)
		return plan.Because(reason.Code, "group %s: the pod %s", g.Name, reason.Message)
	}
	switch {
	case len(matching) == 0:
		return slices.MaxFunc([]plan.Reason{inGroup(options[0]), inGroup(options[len(options)-1])}, compareProgress)
	case len(largeEnough) == 0:
		return p.insufficientResource(pod, g, matching)
	case len(allowed) == 0:
		return inGroup(largeEnough[0])
	}
	summary := p.SummaryOf([]*scheduling.Pod{pod})
	backedOff, allowed := lists.Partition(allowed, func(o *simulation.LaunchOption) bool { return p.zoneInBackoff(o, summary) })
	if len(allowed) == 0 {
		return zoneBackoffReason(backedOff[0])
	}
	if backoff != nil {
		return *backoff
	}
	return p.whyNotLaunched(allowed)
}

func whyNoOptions(g *simulation.Group) plan.Reason {
	switch {
	case g.DeletionTimestamp != nil:
		return plan.Because("no-offerings", "group %s is being deleted", g.Name)
	case g.Problem != "":
		return plan.Because("no-offerings", "group %s has no machine types to launch: %s", g.Name, g.Problem)
	case len(g.Offerings) > 0:
		return plan.Because("no-offerings", "group %s has no machine types to launch: %s", g.Name, cmp.Or(offering.UnmetRequirement(g.NodeGroup, g.Offerings), "none matches its spec.requirements"))
	}
	return plan.Because("no-offerings", "group %s has no machine types to launch", g.Name)
}

func (p *Provisioner) insufficientResource(pod *scheduling.Pod, g *simulation.Group, options []*simulation.LaunchOption) plan.Reason {
	// Extended resources come last. Check them first, because a missing GPU explains more than too little CPU.
	for i, amount := range slices.Backward(pod.Resources.RequestsWith(nil)) {
		largest := slices.MaxFunc(options, func(a, b *simulation.LaunchOption) int { return cmp.Compare(a.Template.Free[i], b.Template.Free[i]) }).Template
		if amount == 0 || amount <= largest.Free[i] {
			continue
		}
		name, offered := p.Cluster.ResourceName(i), "at most "+scheduling.Quantity(i, largest.Free[i])
		switch {
		case largest.Allocatable[i] == 0:
			offered = "none"
		case name == corev1.ResourcePods:
			offered = "none after DaemonSets"
		case largest.Free[i] < largest.Allocatable[i]:
			offered += " after DaemonSets"
		}
		return plan.Because(scheduling.CodeResources, "needs %s %s; group %s offers %s", scheduling.Quantity(i, amount), name, g.Name, offered)
	}
	return plan.Because(scheduling.CodeResources, "group %s has no single machine type that fits all of the pod's requests", g.Name)
}

// combineReasons joins the groups' reasons into one. The groups that came closest go first, since they are the easiest to fix.
func combineReasons(reasons []plan.GroupReason) plan.Reason {
	const shown = 4
	if len(reasons) == 0 {
		return plan.Because("no-groups", "fits on no existing node, and there is no NodeGroup to launch one from")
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
