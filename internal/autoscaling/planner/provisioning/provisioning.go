// Package provisioning places pending pods in a simulated cluster, and plans launches for those that fit on no node.
package provisioning

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/kube/gang"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Provisioner plans launches in a simulated cluster.
type Provisioner struct {
	*simulation.Simulation
	// stalled are the pending pods that the scheduler has failed to bind.
	stalled []*scheduling.Pod
	// breakers is keyed by workload.
	breakers  map[string]breaker
	backedOff map[*scheduling.NodeConstraints]backedOff
	// rejected holds, by node name, a pod that the kubelet rejected. It is built on first use.
	rejected map[string]*corev1.Pod

	// gangs are in the order in which they are served.
	gangs  []*gangState
	gangOf map[*scheduling.Pod]*gangState
	// podsOfRequest counts the pods that name each ProvisioningRequest, whether or not that is still served.
	podsOfRequest map[gang.Key]int
	// nodesInZone is counted once for all gangs.
	nodesInZone map[string]int
	// holds is keyed by existing machines, and launchedFor by planned ones.
	holds       map[*simulation.Node]Hold
	launchedFor map[*simulation.Node]*gangState
}

// New returns a provisioner that changes the simulation.
func New(s *simulation.Simulation) *Provisioner {
	return &Provisioner{Simulation: s, backedOff: map[*scheduling.NodeConstraints]backedOff{}}
}

// Provision places each pending pod on an existing or starting node if it can, and otherwise plans a launch for it.
func (p *Provisioner) Provision() {
	p.readBreakers()
	p.findGangs()
	p.holdMachines()
	demand, noLaunch := p.classifyPending()
	isOpen := func(n *simulation.Node) bool { return p.holds[n].Gang == "" }
	targets := p.Targets(isOpen, func(n *simulation.Node) bool { return !n.Marks.UnneededSince.IsZero() })
	p.placeOnShared()
	p.placeGangs(targets, (*gangState).hasPromisedRoom)
	anywhere := func(_ *scheduling.Pod, n *simulation.Node) bool { return isOpen(n) }
	demand, noLaunch = p.PlaceAsReserved(demand, anywhere), p.PlaceAsReserved(noLaunch, anywhere)
	demand = p.Place(p.PlaceAsRequested(demand, targets), targets)
	p.placeGangs(targets, func(*gangState) bool { return true })
	// These pods get no new machine. They are placed so that a node which the scheduler is about to use doesn't look empty.
	p.reportLowPriority(p.Place(noLaunch, targets))
	spare := p.Place(p.Spare, targets)
	p.backOff(slices.Concat(demand, spare))

	for groups := range p.Passes() {
		scope := LaunchScope{MaxSteps: provisioningSteps(len(demand)), FirstLaunch: len(p.Planned)}
		if slices.ContainsFunc(p.gangs, func(g *gangState) bool { return g.isWaiting() || (g.wantsRoom && len(g.held) > 0) }) {
			// Spare capacity is there to be used by gangs too.
			scope.Options = p.AvailableOptions()
			displaced := p.unbindSpare(targets)
			var shared []*simulation.Node
			demand, shared = p.provisionGangs(demand, &scope, targets)
			spare = p.Place(append(spare, p.Place(displaced, targets)...), shared)
		}
		for _, g := range groups {
			p.ProvisionMinSize(g)
		}
		if len(demand)+len(spare) == 0 && len(p.Planned) == scope.FirstLaunch {
			continue
		}
		if scope.Options = p.AvailableOptions(); len(scope.Options) == 0 {
			continue
		}
		demand, spare = p.provisionPods(demand, spare, scope, targets)
	}
	if len(demand) > 0 {
		p.explain(demand)
	}
	p.reportGangs(targets)
	p.findShortfalls(spare)
	p.reportBackoffs()
}

// provisionPods plans the launches for the pods that are in no gang, and returns the pods that are left.
func (p *Provisioner) provisionPods(demand, spare []*scheduling.Pod, scope LaunchScope, existing []*simulation.Node) (_, _ []*scheduling.Pod) {
	const maxRounds = 3
	for round := 1; ; round++ {
		for again := true; again; {
			waiting := len(demand) + len(spare)
			demand = p.provisionByPriority(demand, scope, existing)
			simulation.SortForPlacement(demand) // Provisioning returns the remaining pods unsorted.
			spare = p.ProvisionFor(spare, scope, nil)
			p.DropEmptyLaunches(scope.FirstLaunch)
			launches, left := len(p.Planned), len(demand)+len(spare)
			p.mergeHostSpreadLaunches(scope.FirstLaunch)
			// A cancelled launch may make room under a limit for the pods that are left.
			again = len(p.Planned) < launches && left > 0 && left < waiting
		}
		p.ChooseCheapestOptions(p.Planned[scope.FirstLaunch:], scope)
		// A plan that is still skewed is better than one with no machine for those pods. A later plan corrects it.
		if round == maxRounds {
			break
		}
		skewed := p.unbindSkewed(p.Planned[scope.FirstLaunch:])
		if len(skewed) == 0 {
			break
		}
		p.DropEmptyLaunches(scope.FirstLaunch)
		demand = append(demand, skewed...)
		simulation.SortForPlacement(demand)
	}
	// A launch that has changed its machine type or zone may take a pod that was left.
	return p.Place(demand, p.Planned[scope.FirstLaunch:]), spare
}

func (p *Provisioner) unbindSpare(nodes []*simulation.Node) (unbound []*scheduling.Pod) {
	if len(p.Spare) == 0 {
		return nil
	}
	for _, n := range nodes {
		pods := lists.Filter(n.Pods, func(pod *scheduling.Pod) bool { return pod.Demand == scheduling.DemandSpare })
		p.UnbindAll(pods, n)
		unbound = append(unbound, pods...)
	}
	return unbound
}

// classifyPending returns the pods that may cause a launch, and those that may only use existing capacity. It gives
// a gang's pods to their gang.
func (p *Provisioner) classifyPending() (demand, noLaunch []*scheduling.Pod) {
	const schedulerTimeout = time.Minute
	for _, pod := range p.Pending {
		g, tried := p.gangOf[pod], p.Snapshot.FromFiles || podutil.IsUnschedulable(pod.Pod)
		switch nominated, nodeGone := p.ByName[pod.Status.NominatedNodeName], p.whySelectedNodeGone(pod); {
		case len(pod.Spec.SchedulingGates) > 0:
			p.MarkUnschedulable(pod, plan.Because("scheduling-gated", "waits for its scheduling gate %s to be removed", pod.Spec.SchedulingGates[0].Name))
		case nominated != nil:
			p.Cluster.Bind(pod, nominated.Node)
		case nodeGone != nil:
			p.MarkUnschedulable(pod, *nodeGone)
		case g != nil && g.wantsRoom && pod.Blocked == nil:
			g.pending = append(g.pending, pod)
		case !tried && pod.Demand != scheduling.DemandGang:
			// Reserve capacity only briefly, or a pod whose scheduler is not running would keep a node forever.
			if until := pod.CreationTimestamp.Add(schedulerTimeout); until.After(p.Now) {
				p.RequeueAt(until)
				p.HasUntriedPods = true
				noLaunch = append(noLaunch, pod)
			} else if reason := p.whyStalled(pod); reason != nil {
				p.stalled = append(p.stalled, pod)
				p.MarkUnschedulable(pod, *reason)
			}
		case podutil.IsOwnedByDaemonSet(pod.Pod):
			p.MarkUnschedulable(pod, plan.Because(plan.CodeDaemonRoom, "is a DaemonSet pod, so a new node would not help"))
		case pod.Blocked != nil:
			p.MarkUnschedulable(pod, *pod.Blocked)
		case p.isLowPriority(pod):
			noLaunch = append(noLaunch, pod)
		default:
			demand = append(demand, pod)
		}
	}
	simulation.SortForPlacement(demand)
	simulation.SortForPlacement(noLaunch)
	for _, g := range p.gangs {
		simulation.SortForPlacement(g.pending)
	}
	return demand, noLaunch
}

// isLowPriority reports whether the pod may only use capacity that is there anyway.
func (p *Provisioner) isLowPriority(pod *scheduling.Pod) bool {
	return corev1helpers.PodPriority(pod.Pod) < p.MinPodPriority()
}

func (p *Provisioner) reportLowPriority(pods []*scheduling.Pod) {
	cutOff := p.MinPodPriority()
	for _, pod := range pods {
		if priority := corev1helpers.PodPriority(pod.Pod); priority < cutOff {
			p.MarkUnschedulable(pod, plan.Because("low-priority", "has priority %d, and machines are launched only for priority %d and above (minPodPriority of a ClusterLimit)", priority, cutOff))
		}
	}
}

// provisionByPriority packs all of the pods together, which is cheapest. If a limit then leaves out a higher-priority pod, it
// starts over, one priority at a time from the highest.
func (p *Provisioner) provisionByPriority(pods []*scheduling.Pod, scope LaunchScope, existing []*simulation.Node) (left []*scheduling.Pod) {
	checkpoint := p.Cluster.Checkpoint()
	left = p.ProvisionFor(pods, scope, existing)
	if len(left) == 0 {
		return nil
	}
	lowest := corev1helpers.PodPriority(pods[len(pods)-1].Pod)
	if !slices.ContainsFunc(left, func(pod *scheduling.Pod) bool {
		return corev1helpers.PodPriority(pod.Pod) > lowest && p.fitsIgnoringLimits(pod)
	}) {
		return left
	}
	p.Cluster.Rollback(checkpoint)
	left = nil
	for len(pods) > 0 {
		highest := corev1helpers.PodPriority(pods[0].Pod)
		var level []*scheduling.Pod
		level, pods = lists.Partition(pods, func(pod *scheduling.Pod) bool { return corev1helpers.PodPriority(pod.Pod) == highest })
		left = p.ProvisionFor(append(left, level...), scope, existing)
	}
	return left
}

func (p *Provisioner) fitsIgnoringLimits(pod *scheduling.Pod) bool {
	return slices.ContainsFunc(p.AllOptions(), func(o *simulation.LaunchOption) bool { return o.Failure == nil && p.Cluster.Fits(pod, o.Template) })
}

// ProvisionMinSize brings a group to its minSize with its cheapest machines.
func (p *Provisioner) ProvisionMinSize(g *simulation.Group) {
	for g.BelowMinSize() {
		options := p.OptionsOf(g)
		at := slices.IndexFunc(options, func(o *simulation.LaunchOption) bool { return o.Failure == nil && p.Limits.Allow(o) })
		if at < 0 {
			return
		}
		p.AddLaunch(options[at])
	}
}
