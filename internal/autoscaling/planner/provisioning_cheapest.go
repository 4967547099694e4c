package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// load sums up some pods, so that many offers can be tried for them quickly.
type load struct {
	requests scheduling.Resources
	needs    map[*scheduling.Needs]int64
	// mindful are the pods to which a node's DaemonSets matter.
	mindful     []*scheduling.Pod
	accelerated bool
	// sited pods bear on their site, and some that needsSite may go only to certain ones.
	sited, needsSite bool
}

func (s *state) loadOf(pods []*scheduling.Pod) load {
	l := load{needs: map[*scheduling.Needs]int64{}}
	for i, pod := range pods {
		if l.requests == nil {
			l.requests = make(scheduling.Resources, len(pod.Footprint.Requests))
		}
		l.requests.Add(pod.Footprint.Beside(pods[:i]), 1)
		l.needs[pod.Needs]++
		l.accelerated = l.accelerated || pod.Footprint.Accelerators > 0
		l.needsSite = l.needsSite || pod.Ties.NeedsSite()
		l.sited = l.sited || l.needsSite || pod.Ties.CountsInSite()
		if s.mindsDaemons(pod) {
			l.mindful = append(l.mindful, pod)
		}
	}
	return l
}

func (s *state) holds(o *offer, l load) bool {
	if !o.template.Free.Holds(l.requests) || s.isLostGamble(o, l) {
		return false
	}
	for needs := range l.needs {
		if !needs.MetBy(o.template) {
			return false
		}
	}
	return !slices.ContainsFunc(l.mindful, func(pod *scheduling.Pod) bool { return !s.cluster.NeighboursAllow(pod, o.template) })
}

// mayBecome reports whether a planned node could be bought from another offer, and hold that load.
func (s *state) mayBecome(n *node, o *offer, l load) bool {
	if !s.holds(o, l) || (l.sited && o.site != n.offer.site) || s.compareTiers(o, n.offer, l) > 0 {
		return false
	}
	if o.group != n.group && n.group.staying <= int(n.group.Spec.MinSize) {
		return false
	}
	s.budgets.add(n.offer.spends, 1)
	defer s.budgets.add(n.offer.spends, -1)
	return s.budgets.afford(o)
}

// settle gives each planned node the cheapest offer that holds its pods. Among offers of one price
// it follows the pods' preferences, and then evens out the zones.
func (s *state) settle(nodes []*node, m market) {
	inZone := map[string]int{}
	for _, n := range s.nodes {
		if n.takesPods() {
			inZone[n.Labels[corev1.LabelTopologyZone]]++
		}
	}
	for _, n := range nodes {
		l := s.loadOf(n.incoming())
		liking := func(o *offer) (score int64) {
			for needs, pods := range l.needs {
				score += needs.Liking(o.template) * pods
			}
			return score
		}
		best := n.offer
		for _, o := range m.offers {
			if o.PricePerHour > best.PricePerHour {
				break
			}
			if o.template.Free.Holds(l.requests) && s.mayBecome(n, o, l) && cmp.Or(
				cmp.Compare(o.PricePerHour, best.PricePerHour),
				cmp.Compare(liking(best), liking(o)),
				cmp.Compare(inZone[o.Zone], inZone[best.Zone]),
			) < 0 {
				best = o
			}
		}
		if best != n.offer {
			s.become(n, best)
		}
		inZone[best.Zone]++
	}
}
