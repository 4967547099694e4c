package provisioning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

// reportGangs adds each gang that wants room to the plan, and says why its pods that get none don't.
func (p *Provisioner) reportGangs(existing []*simulation.Node) {
	open := p.newOpenNodes(existing)
	for _, g := range p.gangs {
		if !g.wantsRoom {
			continue
		}
		report := plan.Gang{Key: g.Key}
		switch {
		case g.placed != nil:
			report.State, report.Message = g.progress()
			report.Zone = g.placed.zone
			p.explainExtras(g.placed.left)
		case len(g.pending) > 0 && g.Problem == "" && g.isMetBy(nil):
			report.State = plan.GangReady
			p.explainExtras(g.pending)
		default:
			why, reasons := p.whyIncomplete(g, open)
			report.Message = fmt.Sprintf("%s gets no machine: %s", g, why)
			if len(g.held) > 0 && g.gaveUp == "" && !g.movesOn {
				report.Message = fmt.Sprintf("%s holds %s until %s: %s", g, text.Count(len(g.held), "machine"), plan.Timestamp(p.deadline(g)), why)
			}
			if p.hasFailed(g, reasons) {
				report.State = plan.GangFailed
			}
			for _, pod := range g.pending {
				p.MarkUnschedulable(pod, plan.Reason{Code: plan.CodeGangIncomplete, Message: report.Message}, reasons...)
			}
		}
		p.Plan.Gangs = append(p.Plan.Gangs, report)
	}
}

func (g *gangState) progress() (plan.GangState, string) {
	if at := slices.IndexFunc(g.placed.nodes, (*simulation.Node).IsPausedLaunch); at >= 0 {
		return plan.GangWaiting, fmt.Sprintf("would get machines, but group %s is paused", g.placed.nodes[at].Group.Name)
	}
	ready := lists.Filter(g.placed.nodes, isReady)
	if g.hasReadyRoom() {
		return plan.GangReady, "has room on " + text.Count(len(ready), "node")
	}
	return plan.GangStarting, fmt.Sprintf("%d of its %d machines are Ready", len(ready), len(g.placed.nodes))
}

// explainExtras takes the pods beyond a gang's minimum that get no room.
func (p *Provisioner) explainExtras(pods []*scheduling.Pod) {
	low, pods := lists.Partition(pods, p.isLowPriority)
	p.reportLowPriority(low)
	known := map[scheduling.EquivalenceClass][]plan.GroupReason{}
	for _, pod := range pods {
		if known[pod.EquivalenceClass] == nil {
			known[pod.EquivalenceClass] = p.whyNoRoomInGang(pod)
		}
		p.MarkUnschedulable(pod, combineReasons(known[pod.EquivalenceClass]), known[pod.EquivalenceClass]...)
	}
}

func (p *Provisioner) whyIncomplete(g *gangState, open *openNodes) (why string, reasons []plan.GroupReason) {
	switch {
	case g.Problem != "":
		return g.Problem, nil
	case g.gaveUp != "":
		return g.gaveUp + ", so those that did are released", nil
	case len(g.present)+len(g.pending) < g.Min:
		why = fmt.Sprintf("it needs %s at once, and has only %d that could be scheduled", text.Count(g.Min, "pod"), len(g.present)+len(g.pending))
		if at := slices.IndexFunc(g.members, func(pod *scheduling.Pod) bool { return pod.Blocked != nil }); at >= 0 {
			why += fmt.Sprintf("; pod %s: %s", g.members[at].Name, g.members[at].Blocked.Message)
		}
		return why, nil
	case !g.isMetBy(g.pending):
		missing := g.missingPerTask()
		return fmt.Sprintf("it has too few pods for the minTaskMember of one of its tasks %s", text.List(slices.Sorted(maps.Keys(missing)))), nil
	case len(g.pending) == 0:
		return "its pods are not known yet", nil
	}
	// The reasons are those of the first pod that is left over in the domain that comes closest.
	options := lists.Filter(p.AllOptions(), func(o *simulation.LaunchOption) bool { return o.Failure == nil })
	search := p.newGangSearch(g, gangScope{held: g.held, nodes: open.forGang(g), options: p.optionsFor(g, options)})
	defer p.Cluster.Rollback(p.Cluster.Checkpoint())
	placed := &gangPlacement{left: g.pending}
	if len(search.domains) > 0 {
		placed = search.placeIn(slices.MaxFunc(search.domains, func(a, b *gangDomain) int { return cmp.Compare(a.atMost, b.atMost) }))
	}
	why = fmt.Sprintf("it needs %s at once", text.Count(g.Min, "pod"))
	if search.singleZone {
		why += " in one zone"
	}
	why += fmt.Sprintf(", and there is room for %d", len(g.present)+len(placed.pods))
	switch {
	case g.onlyChecks():
		return why + " on the nodes that are Ready", nil
	case len(placed.left) == 0:
		return why, nil
	case slices.ContainsFunc(placed.left, p.isLowPriority):
		return why + "; the priority of some of its pods is below the minPodPriority of a ClusterLimit", nil
	}
	reasons = p.whyNoRoomInGang(placed.left[0])
	return why + "; for one more: " + combineReasons(reasons).Message, reasons
}

// whyNoRoomInGang says why each group has no machine for a pod. If one has, that machine is not where the rest of the gang is.
func (p *Provisioner) whyNoRoomInGang(pod *scheduling.Pod) (reasons []plan.GroupReason) {
	for _, g := range p.Groups {
		options := p.OptionsOf(g)
		reason := plan.Because(plan.CodeGangIncomplete, "group %s can launch one only in another zone than the gang's, or of another machine type", g.Name)
		switch at := slices.IndexFunc(options, func(o *simulation.LaunchOption) bool {
			return o.Failure == nil && p.Limits.Allow(o) && p.Cluster.Fits(pod, o.Template)
		}); {
		case at < 0:
			reason = p.whyGroupCannotRun(pod, g)
		case len(options[at].OtherZones) > 0:
			reason.Message = fmt.Sprintf("the cloud chooses the zones of group %s; add a group that has a single zone", g.Name)
		}
		reasons = append(reasons, plan.GroupReason{Group: g.Name, Reason: reason})
	}
	return reasons
}

// hasFailed tells a gang that the cloud has turned down, or that no machine suits, from one that only waits for its turn.
func (p *Provisioner) hasFailed(g *gangState, reasons []plan.GroupReason) bool {
	anyCode := func(codes ...string) bool {
		return slices.ContainsFunc(reasons, func(r plan.GroupReason) bool { return slices.Contains(codes, r.Code) })
	}
	switch {
	case g.Problem != "", g.gaveUp != "":
		return true
	case len(g.held) > 0, len(reasons) == 0, anyCode("max-size", "group-limit", "cluster-limit", "reservation-full"):
		return false
	case anyCode("set-aside", plan.CodeGangIncomplete):
		// The back-off may be from another gang's launch, and then this one has yet to try.
		return g.refused
	}
	return true
}
