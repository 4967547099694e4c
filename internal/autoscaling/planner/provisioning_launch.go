package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// The step limits for bin packing: for pending pods, and for each of the many replacements that consolidation evaluates.
const (
	provisioningSteps = 12_000_000
	replacementSteps  = 300_000
)

// launchScope is what one provisioning run may use.
type launchScope struct {
	// options are in order of price.
	options  []*launchOption
	maxSteps int
	// firstLaunch is the index in simulation.planned of the first node that the run may add pods to.
	firstLaunch int
}

// provisionFor plans launches for the pods, and returns those that no launch would help. Binding one pod can make another fit
// on an existing node, through affinity or spread, so it also retries the existing nodes.
func (s *simulation) provisionFor(pods []*scheduling.Pod, scope launchScope, existing []*node) (left []*scheduling.Pod) {
	if len(pods) == 0 {
		return nil
	}
	var templates, plainTemplates []*scheduling.Node
	for _, o := range scope.options {
		if s.limits.allow(o) {
			templates = append(templates, o.template)
			if !o.accelerated {
				plainTemplates = append(plainTemplates, o.template)
			}
		}
	}
	s.cluster.ExpectNodes(templates)
	pods = s.provisionColocated(slices.Clone(pods), scope)
	// GPU pods go first, so that other pods can use the CPU left over on their machines.
	accelerated, plain := partition(pods, func(pod *scheduling.Pod) bool { return pod.Resources.Accelerators > 0 })
	accelerated = s.provisionInRounds(s.place(accelerated, s.planned[scope.firstLaunch:]), scope, existing)
	// Don't launch a GPU machine just to spread other pods into a zone that has no other machine type.
	s.cluster.ExpectNodes(plainTemplates)
	left = append(s.provisionInRounds(s.place(plain, s.planned[scope.firstLaunch:]), scope, existing), accelerated...)
	// A pod that cannot be spread over every possible zone may still go wherever the scheduler would allow it.
	s.cluster.ExpectNodes(nil)
	if slices.ContainsFunc(left, func(pod *scheduling.Pod) bool { return pod.InterPod.DependsOnOtherPods() }) {
		left = s.provisionInRounds(s.placeAgain(left, scope, existing), scope, existing)
	}
	return left
}

func (s *simulation) provisionInRounds(pods []*scheduling.Pod, scope launchScope, existing []*node) []*scheduling.Pod {
	for len(pods) > 0 {
		before := len(pods)
		pods = s.placeAgain(s.provisionPacked(pods, scope), scope, existing)
		// Scale the step limit down to the pods that remain.
		scope.maxSteps = scope.maxSteps / before * len(pods)
		if len(pods) == before {
			pods = s.provisionOneByOne(pods, scope)
		}
		if len(pods) == before {
			break
		}
	}
	return pods
}

func (s *simulation) placeAgain(pods []*scheduling.Pod, scope launchScope, existing []*node) []*scheduling.Pod {
	waiting, rest := partition(pods, func(pod *scheduling.Pod) bool { return pod.InterPod.DependsOnOtherPods() })
	return s.place(append(s.place(waiting, existing), rest...), s.planned[scope.firstLaunch:])
}

// provisionPacked runs bin packing, which models only some constraints, and then binds each pod through the full filters. So
// the plan holds only bindings that the scheduler would accept.
func (s *simulation) provisionPacked(pods []*scheduling.Pod, scope launchScope) (left []*scheduling.Pod) {
	packing := s.newPackingProblem(scope)
	left = packing.add(pods)

	type slot struct {
		node     *node
		capacity int
	}
	slots := make([][]slot, len(packing.problem.Items))
	from := len(s.planned)
	for _, pattern := range binpack.Solve(packing.problem) {
		for range pattern.Times {
			n := s.addLaunch(packing.options[pattern.Bin])
			for _, entry := range pattern.Items {
				slots[entry.Item] = append(slots[entry.Item], slot{n, entry.Count})
			}
		}
	}
	// A pod that the filters reject on this many of its slots waits for the next round.
	const maxSlotsTried = 32
	for _, assignment := range packing.assignments {
		open := slots[assignment.item]
		at := slices.IndexFunc(open[:min(len(open), maxSlotsTried)], func(slot slot) bool { return s.tryBind(assignment.pod, slot.node) })
		if at < 0 {
			left = append(left, assignment.pod)
			continue
		}
		if open[at].capacity--; open[at].capacity == 0 {
			open[at] = open[0]
			slots[assignment.item] = open[1:]
		}
	}
	s.dropEmptyLaunches(from)
	return left
}

// provisionOneByOne places the pods that bin packing cannot, such as those that must share a node with another pod.
func (s *simulation) provisionOneByOne(pods []*scheduling.Pod, scope launchScope) (left []*scheduling.Pod) {
	unplaceable := map[scheduling.EquivalenceClass]bool{}
	for _, pod := range pods {
		if unplaceable[pod.EquivalenceClass] || !s.provisionForPod(pod, scope) {
			unplaceable[pod.EquivalenceClass] = true
			left = append(left, pod)
		}
	}
	return left
}

func (s *simulation) provisionForPod(pod *scheduling.Pod, scope launchScope) bool {
	launches := s.planned[scope.firstLaunch:]
	if slices.ContainsFunc(launches, func(n *node) bool { return s.tryBind(pod, n) }) {
		return true
	}
	alone := []*scheduling.Pod{pod}
	if s.launchOneFor(alone, scope.options) != nil {
		return true
	}
	summary := s.summaryOf(alone)
	suitable := slices.ContainsFunc(scope.options, func(o *launchOption) bool { return s.optionFits(o, summary) })
	return suitable && slices.ContainsFunc(launches, func(n *node) bool { return s.upsizeFor(pod, n, scope) })
}

// launchOneFor plans the best single machine that takes all the pods, and returns nil if there is none.
func (s *simulation) launchOneFor(pods []*scheduling.Pod, options []*launchOption) *node {
	summary := s.summaryOf(pods)
	var bestInDomain []*launchOption
	for _, o := range options {
		if !s.optionFits(o, summary) || !s.limits.allow(o) {
			continue
		}
		if at := slices.IndexFunc(bestInDomain, func(other *launchOption) bool { return other.domain == o.domain }); at < 0 {
			bestInDomain = append(bestInDomain, o)
		} else if s.compareTiers(o, bestInDomain[at], summary) < 0 {
			bestInDomain[at] = o
		}
	}
	slices.SortStableFunc(bestInDomain, func(a, b *launchOption) int {
		return cmp.Or(s.compareTiers(a, b, summary), cmp.Compare(a.PricePerHour, b.PricePerHour))
	})
	for _, o := range bestInDomain {
		checkpoint := s.cluster.Checkpoint()
		if n := s.addLaunch(o); len(s.place(pods, []*node{n})) == 0 {
			return n
		}
		s.cluster.Rollback(checkpoint)
	}
	return nil
}

// upsizeFor switches a planned machine to a larger option that also fits the pod.
func (s *simulation) upsizeFor(pod *scheduling.Pod, n *node, scope launchScope) bool {
	if !s.cluster.FitsInterPod(pod, n.Node) {
		return false
	}
	summary := s.summaryOf(append(n.plannedPods(), pod))
	for _, o := range scope.options {
		if !s.canSwitchOption(n, o, summary) {
			continue
		}
		checkpoint := s.cluster.Checkpoint()
		s.setOption(n, o)
		if s.tryBind(pod, n) {
			return true
		}
		s.cluster.Rollback(checkpoint)
	}
	return false
}
