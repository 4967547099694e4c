package planner

import (
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// risk says how much a move depends on what the scheduler does with it. That there is a way to place the pods
// is not enough: the scheduler takes them one by one, in an order of its own, and knows nothing of the plan.
type risk struct {
	// tight says that the pods could get in each other's way, and so could those of any other move.
	tight bool
	// groups are those whose nodes the pods could land on. A nil one stands for the nodes in no group.
	groups []*group
}

// rehearse weighs a move whose pods the plan has just placed. It reports false if the scheduler might strand one.
func (k *shrinker) rehearse(pods []*scheduling.Pod, bought []*node) (r risk, safe bool) {
	defer k.cluster.Rollback(k.cluster.Mark())
	for _, pod := range pods {
		k.cluster.Unbind(pod, pod.PlacedOn())
	}
	r = k.riskOf(pods)
	for _, n := range bought {
		r.tight, r.groups = true, append(r.groups, n.group)
	}
	if !r.tight {
		return r, true
	}
	hardest := slices.Clone(pods)
	hardestFirst(hardest)
	easiest := slices.Clone(hardest)
	slices.Reverse(easiest)
	for _, order := range [][]*scheduling.Pod{easiest, hardest, shuffled(hardest)} {
		if !k.schedulerPlaces(order, bought, false) {
			return r, false
		}
		// The default scheduler's scores pull several ways, so it may choose either extreme.
		if slices.ContainsFunc(pods, usesDefaultScheduler) && !k.schedulerPlaces(order, bought, true) {
			return r, false
		}
	}
	return r, true
}

// riskOf looks at unplaced pods. Each other pod can spoil at most one node for a pod,
// so one that fits on twice as many nodes as there are pods has room to spare.
func (k *shrinker) riskOf(pods []*scheduling.Pod) (r risk) {
	seen := map[scheduling.Shape]bool{}
	for _, pod := range pods {
		if seen[pod.Shape] {
			continue
		}
		seen[pod.Shape] = true
		lacking := 2 * len(pods)
		for _, n := range k.targets.candidates(pod.Footprint) {
			if n.going || !k.cluster.Fits(pod, n.Node) {
				continue
			}
			if !slices.Contains(r.groups, n.group) {
				r.groups = append(r.groups, n.group)
			}
			if lacking--; lacking == 0 {
				break
			}
		}
		r.tight = r.tight || lacking > 0
	}
	return r
}

// shuffled is a fixed reordering, so that the same snapshot always gives the same plan.
func shuffled(pods []*scheduling.Pod) []*scheduling.Pod {
	pods = slices.Clone(pods)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return pods
}

func usesDefaultScheduler(pod *scheduling.Pod) bool {
	return pod.Spec.SchedulerName == "" || pod.Spec.SchedulerName == corev1.DefaultSchedulerName
}

func (k *shrinker) schedulerPlaces(pods []*scheduling.Pod, bought []*node, defaultSpreads bool) bool {
	defer k.cluster.Rollback(k.cluster.Mark())
	for before := -1; len(pods) > 0 && len(pods) != before; {
		before = len(pods)
		_, pods = partition(pods, func(pod *scheduling.Pod) bool {
			chosen := k.likelyNode(pod, bought, defaultSpreads && usesDefaultScheduler(pod))
			if chosen != nil {
				k.cluster.Bind(pod, chosen.Node)
			}
			return chosen != nil
		})
	}
	return len(pods) == 0
}

// likelyNode returns the emptiest or the fullest node that the pod fits on, or nil.
func (k *shrinker) likelyNode(pod *scheduling.Pod, bought []*node, emptiest bool) (chosen *node) {
	var record float64
	for _, nodes := range [][]*node{k.targets.candidates(pod.Footprint), bought} {
		for _, n := range nodes {
			if n.going || !n.Free.Holds(pod.Footprint.Requests) {
				continue
			}
			score := n.FullnessWith(pod)
			if emptiest {
				score = -score
			}
			if (chosen == nil || score > record) && k.cluster.Fits(pod, n.Node) {
				chosen, record = n, score
			}
		}
	}
	return chosen
}

// traffic records the moves under way, by the groups whose room they count on.
type traffic map[*group]bool

func (t traffic) add(r risk) {
	for _, g := range r.groups {
		t[g] = t[g] || r.tight
	}
}

// crosses reports whether a move must wait, because it or one under way has no room to spare.
func (t traffic) crosses(r risk) bool {
	return slices.ContainsFunc(r.groups, func(g *group) bool {
		tight, busy := t[g]
		return tight || (busy && r.tight)
	})
}
