package provisioning

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// mergeHostSpreadLaunches cancels the launches that a spread over hosts turns out not to need. Packing must assume that some
// node has none of the workload's pods, which allows only maxSkew on each. But once every node has some, the scheduler accepts more.
func (p *Provisioner) mergeHostSpreadLaunches(from int) {
	candidates := lists.Filter(p.Planned[from:], func(n *simulation.Node) bool {
		return slices.ContainsFunc(n.Pods, func(pod *scheduling.Pod) bool { return pod.InterPod.SpreadsOverHosts() })
	})
	slices.SortStableFunc(candidates, func(a, b *simulation.Node) int { return cmp.Compare(a.Usage(), b.Usage()) })
	// Each attempt reads every planned node, so the first ones cancel many launches at once, and the last ones are limited.
	const maxSingleAttempts = 8
	for perZone := len(candidates) / 2; perZone > 0; {
		// If the pods are spread over zones too, the zones must lose nodes together, or one zone's nodes would get too many.
		taken := map[int]int{}
		batch, rest := lists.Partition(candidates, func(n *simulation.Node) bool {
			taken[n.Option.Domain]++
			return taken[n.Option.Domain] <= perZone
		})
		if len(batch) > 0 && p.mergeLaunches(batch, from) {
			candidates = rest
		} else {
			perZone /= 2
		}
	}
	for _, n := range candidates[:min(len(candidates), maxSingleAttempts)] {
		p.mergeLaunches([]*simulation.Node{n}, from)
	}
}

// podsToMerge are pods that may go to the same planned nodes.
type podsToMerge struct {
	pods    []*scheduling.Pod
	targets []*simulation.Node
	// next is the index of the target to try first.
	next int
}

// mergeLaunches cancels the launches if their pods all fit on the other planned nodes from that index on.
func (p *Provisioner) mergeLaunches(nodes []*simulation.Node, from int) bool {
	const anyDomain = -1
	checkpoint := p.Cluster.Checkpoint()
	_, others := lists.Partition(p.Planned[from:], sets.New(nodes...).Has)
	var queues []*podsToMerge
	byDomain := map[int]*podsToMerge{}
	for _, n := range nodes {
		pods, domain := n.PlannedPods(), anyDomain
		// The pods stay in their zone if a constraint over zones could be affected.
		if p.SummaryOf(pods).domainBound {
			domain = n.Option.Domain
		}
		if byDomain[domain] == nil {
			targets := lists.Filter(others, func(other *simulation.Node) bool { return domain == anyDomain || other.Option.Domain == domain })
			byDomain[domain] = &podsToMerge{targets: targets}
			queues = append(queues, byDomain[domain])
		}
		byDomain[domain].pods = append(byDomain[domain].pods, pods...)
		p.UnbindAll(pods, n)
		p.CancelLaunch(n)
	}
	if slices.ContainsFunc(nodes, func(n *simulation.Node) bool { return n.Group.BelowMinSize() }) || !p.placeInTurn(queues) {
		p.Cluster.Rollback(checkpoint)
		return false
	}
	scheduling.SetUndoable(p.Cluster, &p.Planned, slices.Concat(p.Planned[:from], others))
	return true
}

// placeInTurn binds one pod of each queue at a time, as a spread over zones requires, and reports whether it bound them all.
func (p *Provisioner) placeInTurn(queues []*podsToMerge) bool {
	for _, q := range queues {
		simulation.SortForPlacement(q.pods)
	}
	for progress := true; progress; {
		progress = false
		for _, q := range queues {
			if len(q.pods) == 0 {
				continue
			}
			if at := lists.FirstFrom(q.next, len(q.targets), func(i int) bool { return p.TryBind(q.pods[0], q.targets[i]) }); at >= 0 {
				q.pods, q.next, progress = q.pods[1:], at, true
			}
		}
	}
	return !slices.ContainsFunc(queues, func(q *podsToMerge) bool { return len(q.pods) > 0 })
}

// unbindSkewed takes off the launches the pods that their spread no longer allows there. A launch that was planned after them, or
// that has changed its zone, can add a domain that has none of their pods.
func (p *Provisioner) unbindSkewed(launches []*simulation.Node) []*scheduling.Pod {
	if !slices.ContainsFunc(launches, func(n *simulation.Node) bool {
		return slices.ContainsFunc(n.PlannedPods(), func(pod *scheduling.Pod) bool { return pod.InterPod.SkewedByEmptyZone(n.Node) })
	}) {
		return nil
	}
	var pods []*scheduling.Pod
	planned := map[*scheduling.Pod]*simulation.Node{}
	for _, n := range launches {
		for _, pod := range n.PlannedPods() {
			pods, planned[pod] = append(pods, pod), n
			p.Cluster.Unbind(pod, n.Node)
		}
	}
	// A spread may also count pods that don't have it, and the scheduler can bind those afterwards.
	bind := func(pod *scheduling.Pod) bool { return p.TryBind(pod, planned[pod]) }
	dependent, others := lists.Partition(pods, func(pod *scheduling.Pod) bool { return pod.InterPod.DependsOnOtherPods() })
	dependent = lists.Retry(dependent, bind)
	for _, pod := range others {
		p.Cluster.Bind(pod, planned[pod].Node)
	}
	return lists.Retry(dependent, bind)
}
