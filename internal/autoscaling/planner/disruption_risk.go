package planner

import (
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// risk says how much a move, the eviction of some pods, depends on the scheduler's choices. It is not enough that a valid
// placement exists: the scheduler binds pods one at a time, in its own order, and may know nothing of the plan.
type risk struct {
	// tight means that there is little slack: the pods could take each other's places, or lose them to another move's pods.
	tight bool
	// groups are the groups whose nodes the pods could land on. A nil entry stands for the nodes in no group.
	groups []*group
}

// simulateScheduler checks a move whose pods the plan has just placed. If the move is tight and some pod may not go where it is
// placed, it schedules the pods in several orders, and reports false if any order leaves one pending.
func (d *disruptor) simulateScheduler(pods []*scheduling.Pod, replacements []*node) (r risk, safe bool) {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	for _, pod := range pods {
		d.cluster.Unbind(pod, pod.PlacedOn())
	}
	r = d.riskOf(pods)
	for _, n := range replacements {
		r.tight, r.groups = true, append(r.groups, n.group)
	}
	if !r.tight || !slices.ContainsFunc(pods, func(pod *scheduling.Pod) bool { return !d.followsPlan(pod) }) {
		return r, true
	}
	hardest := slices.Clone(pods)
	sortForPlacement(hardest)
	easiest := slices.Clone(hardest)
	slices.Reverse(easiest)
	for _, order := range [][]*scheduling.Pod{easiest, hardest, shuffled(hardest)} {
		if !d.schedulerPlaces(order, replacements, false) {
			return r, false
		}
		// The default scheduler combines several scores, so it may prefer either the fullest or the emptiest node.
		if slices.ContainsFunc(pods, usesDefaultScheduler) && !d.schedulerPlaces(order, replacements, true) {
			return r, false
		}
	}
	return r, true
}

// riskOf takes pods that are not bound. Each other pod can take at most one node away from a pod, so the move is not tight if
// every pod fits on at least twice as many nodes as there are pods.
func (d *disruptor) riskOf(pods []*scheduling.Pod) (r risk) {
	seen := map[scheduling.EquivalenceClass]bool{}
	for _, pod := range pods {
		if seen[pod.EquivalenceClass] {
			continue
		}
		seen[pod.EquivalenceClass] = true
		missing := 2 * len(pods)
		for _, n := range d.targets.candidates(pod.Resources) {
			if n.disrupted || !d.cluster.Fits(pod, n.Node) {
				continue
			}
			if !slices.Contains(r.groups, n.group) {
				r.groups = append(r.groups, n.group)
			}
			if missing--; missing == 0 {
				break
			}
		}
		r.tight = r.tight || missing > 0
	}
	return r
}

// shuffled uses a fixed seed, so that the same snapshot always gives the same plan.
func shuffled(pods []*scheduling.Pod) []*scheduling.Pod {
	pods = slices.Clone(pods)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return pods
}

func usesDefaultScheduler(pod *scheduling.Pod) bool {
	return pod.Spec.SchedulerName == "" || pod.Spec.SchedulerName == corev1.DefaultSchedulerName
}

func (d *disruptor) schedulerPlaces(pods []*scheduling.Pod, replacements []*node, defaultSpreads bool) bool {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	for before := -1; len(pods) > 0 && len(pods) != before; {
		before = len(pods)
		_, pods = partition(pods, func(pod *scheduling.Pod) bool {
			chosen := d.likelyNode(pod, replacements, defaultSpreads && usesDefaultScheduler(pod))
			if chosen != nil {
				d.cluster.Bind(pod, chosen.Node)
			}
			return chosen != nil
		})
	}
	return len(pods) == 0
}

// likelyNode returns the emptiest or the fullest node that the pod fits on, or nil.
func (d *disruptor) likelyNode(pod *scheduling.Pod, replacements []*node, emptiest bool) (chosen *node) {
	var bestScore float64
	for _, nodes := range [][]*node{d.targets.candidates(pod.Resources), replacements} {
		for _, n := range nodes {
			if n.disrupted || !n.Free.Fits(pod.Resources.Requests) {
				continue
			}
			score := n.FullnessWith(pod)
			if emptiest {
				score = -score
			}
			if (chosen == nil || score > bestScore) && d.cluster.Fits(pod, n.Node) {
				chosen, bestScore = n, score
			}
		}
	}
	return chosen
}

// movesInFlight holds the groups whose free capacity a move in progress relies on. The value says whether any such move is
// tight.
type movesInFlight map[*group]bool

func (m movesInFlight) add(r risk) {
	for _, g := range r.groups {
		m[g] = m[g] || r.tight
	}
}

// conflictsWith reports whether a move must wait: it shares a group with a move in progress, and one of the two is tight.
func (m movesInFlight) conflictsWith(r risk) bool {
	return slices.ContainsFunc(r.groups, func(g *group) bool {
		tight, busy := m[g]
		return tight || (busy && r.tight)
	})
}
