package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// offer is an offering with the node that it would become, DaemonSets included.
type offer struct {
	offering.Offering
	group       *group
	template    *scheduling.Node
	site        int
	spends      []float64
	accelerated bool
	// failure is set while the offering is set aside.
	failure *v1alpha1.Failure
	// instead are the nodes that it may become if the cloud chooses the zone. missed is set while its own zone is set aside.
	instead []*scheduling.Node
	missed  *v1alpha1.ZoneMiss
}

func (s *state) allOffers() []*offer {
	if s.offers != nil {
		return s.offers
	}
	s.offers = []*offer{}
	failures := s.recentFailures()
	sites := map[string]int{}
	for _, g := range s.groups {
		if g.DeletionTimestamp != nil {
			continue
		}
		required := offering.Requirements(g.NodeGroup)
		for _, o := range g.Offerings {
			look := g.declaredNode(o, fmt.Sprint("podtide-future-", len(s.offers)))
			if !required(look) {
				continue
			}
			g.addLearnedLabels(look)
			template := s.cluster.NewNode(look)
			s.chargeNodePods(template, g.nodePodsOf(o.Machine), nil)
			s.chargeDaemons(template, g.lesson(o.Machine).Labels)
			site := s.cluster.Site(template)
			if _, known := sites[site]; !known {
				sites[site] = len(sites)
			}
			spends := s.budgets.spendsOf(g, look.Status.Allocatable, o.PricePerHour)
			s.offers = append(s.offers, &offer{
				Offering: o, group: g, template: template, site: sites[site], spends: spends,
				accelerated: spends[budgetGPUs] > 0, failure: failures[groupOffering{g.Name, o.Key}],
			})
			s.addOtherZones(s.offers[len(s.offers)-1])
		}
	}
	slices.SortStableFunc(s.offers, func(a, b *offer) int { return cmp.Compare(a.PricePerHour, b.PricePerHour) })
	return s.offers
}

type groupOffering struct {
	group string
	key   offering.Key
}

func (s *state) recentFailures() map[groupOffering]*v1alpha1.Failure {
	failures := map[groupOffering]*v1alpha1.Failure{}
	for i := range s.snapshot.Requests {
		request := &s.snapshot.Requests[i]
		//chaos:guard an offering with no capacity is backed off
		if failure := request.Status.Failure; failure != nil && failure.SetAsideUntil.After(s.now) {
			failures[groupOffering{request.Spec.Group, offering.KeyOf(request)}] = failure
			s.lookAgainAt(failure.SetAsideUntil.Time)
		}
	}
	s.setSpotAside(failures)
	return failures
}

// available returns the offers that are not set aside, in order of price.
func (s *state) available() []*offer {
	offers, _ := partition(s.allOffers(), func(o *offer) bool { return o.failure == nil })
	return offers
}

// compareTiers orders offers for a pod before price is looked at: a group that acts before a paused one,
// no GPU for a pod that needs none, the groups' priority, and then a zone that is certain for a pod that needs it.
func (s *state) compareTiers(a, b *offer, l load) int {
	return cmp.Or(
		compareBools(a.group.Spec.Paused, b.group.Spec.Paused),
		compareBools(a.accelerated && !l.accelerated, b.accelerated && !l.accelerated),
		cmp.Compare(b.group.Spec.Priority, a.group.Spec.Priority),
		compareBools(s.isGamble(a, l), s.isGamble(b, l)),
	)
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// open adds a machine to the plan.
func (s *state) open(o *offer) *node {
	n := &node{stage: planned}
	s.become(n, o)
	set(s, &s.planned, append(s.planned, n))
	return n
}

// become makes a planned node a machine of that offer, with the pods that it had.
func (s *state) become(n *node, o *offer) {
	future := s.cluster.Another(o.template)
	if n.offer != nil {
		for _, pod := range n.incoming() {
			s.cluster.Bind(pod, future)
		}
		s.refund(n)
	}
	s.cluster.Add(future)
	s.spend(o, 1)
	changed := *n
	changed.Node, changed.offer, changed.group, changed.price = future, o, o.group, o.PricePerHour
	set(s, n, changed)
}

func (s *state) refund(n *node) {
	s.cluster.Remove(n.Node)
	s.spend(n.offer, -1)
}

func (s *state) spend(o *offer, machines int) {
	apply := func(machines int) {
		s.budgets.add(o.spends, -float64(machines))
		o.group.staying += machines
	}
	apply(machines)
	s.cluster.OnRollback(func() { apply(-machines) })
}

// closeUnused takes out of the plan, from that index on, the machines that got no pod and that no minSize calls for.
func (s *state) closeUnused(from int) {
	kept := slices.Clone(s.planned[:from])
	for _, n := range s.planned[from:] {
		if len(n.Pods) == len(n.offer.template.Pods) && n.group.staying > int(n.group.Spec.MinSize) {
			s.refund(n)
		} else {
			kept = append(kept, n)
		}
	}
	set(s, &s.planned, kept)
}
