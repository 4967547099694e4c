package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// launchOption is one offering of one group, with a template of the node that it would become, DaemonSet pods included.
type launchOption struct {
	offering.Offering
	group    *group
	template *scheduling.Node
	// domain numbers the failure domain of the template, and usage is what one machine counts against each limit.
	domain      int
	usage       binpack.Usage
	accelerated bool
	// failure is set while the offering is backed off.
	failure *v1alpha1.Failure
	// otherZones are the nodes that it may become if the cloud picks the zone. zoneBackoff is set while its own zone is backed
	// off.
	otherZones  []*scheduling.Node
	zoneBackoff *v1alpha1.ZoneMiss
}

func (s *simulation) allOptions() []*launchOption {
	if s.options != nil {
		return s.options
	}
	s.options = []*launchOption{}
	failures := s.recentFailures()
	domains := map[string]int{}
	for _, g := range s.groups {
		if g.DeletionTimestamp != nil {
			continue
		}
		required := offering.Requirements(g.NodeGroup)
		for _, o := range g.Offerings {
			simulated := g.declaredNode(o, fmt.Sprint("podtide-future-", len(s.options)))
			if !required(simulated) {
				continue
			}
			g.addObservedLabels(simulated)
			template := s.cluster.NewNode(simulated)
			s.reserveNodePods(template, g.nodePodsOf(o.Machine), nil)
			s.reserveDaemons(template, g.observedType(o.Machine).Labels)
			domain := s.cluster.FailureDomain(template)
			if _, known := domains[domain]; !known {
				domains[domain] = len(domains)
			}
			usage := usageOf(g, simulated.Status.Allocatable, o.PricePerHour)
			s.options = append(s.options, &launchOption{
				Offering: o, group: g, template: template, domain: domains[domain], usage: usage,
				accelerated: scheduling.Accelerators(simulated.Status.Allocatable) > 0, failure: failures[groupOffering{g.Name, o.Key}],
			})
			s.addOtherZones(s.options[len(s.options)-1])
		}
	}
	slices.SortStableFunc(s.options, func(a, b *launchOption) int { return cmp.Compare(a.PricePerHour, b.PricePerHour) })
	return s.options
}

type groupOffering struct {
	group string
	key   offering.Key
}

func (s *simulation) recentFailures() map[groupOffering]*v1alpha1.Failure {
	failures := map[groupOffering]*v1alpha1.Failure{}
	for i := range s.snapshot.Requests {
		request := &s.snapshot.Requests[i]
		//chaos:guard an offering with no capacity is backed off
		if failure := request.Status.Failure; failure != nil && failure.SetAsideUntil.After(s.now) {
			failures[groupOffering{request.Spec.Group, offering.KeyOf(request)}] = failure
			s.requeueAt(failure.SetAsideUntil.Time)
		}
	}
	s.backOffSpot(failures)
	return failures
}

// maxSpotFailures is how many of a group's spot offerings may be out of capacity before the rest are backed off too.
const maxSpotFailures = 3

// backOffSpot makes a group fall back to on-demand without first trying each of its thousands of spot offerings. It backs off
// only the spot offerings that have an on-demand equivalent.
func (s *simulation) backOffSpot(failures map[groupOffering]*v1alpha1.Failure) {
	for _, g := range s.groups {
		var latest *v1alpha1.Failure
		count := 0
		for failed, failure := range failures {
			if failed.group != g.Name || failed.key.CapacityType != v1alpha1.CapacitySpot {
				continue
			}
			switch failure.Reason {
			case v1alpha1.FailureNoCapacity:
				count++
			case v1alpha1.FailureQuota:
				count += maxSpotFailures
			default:
				continue
			}
			if latest == nil || latest.SetAsideUntil.Before(&failure.SetAsideUntil) {
				latest = failure
			}
		}
		if count < maxSpotFailures {
			continue
		}
		offered := map[offering.Key]bool{}
		for _, o := range g.Offerings {
			offered[o.Key] = true
		}
		for key := range offered {
			onDemand := offering.Key{Machine: key.Machine, Zone: key.Zone, CapacityType: v1alpha1.CapacityOnDemand}
			if spot := (groupOffering{g.Name, key}); key != onDemand && offered[onDemand] && failures[spot] == nil {
				failures[spot] = latest
			}
		}
	}
}

// availableOptions returns the options that are not backed off, sorted by price.
func (s *simulation) availableOptions() []*launchOption {
	options, _ := partition(s.allOptions(), func(o *launchOption) bool { return o.failure == nil })
	return options
}

// compareTiers ranks options for some pods before price is considered. In order: active groups before paused ones, no GPU for
// pods that need none, higher group priority, and a guaranteed zone for pods that need one.
func (s *simulation) compareTiers(a, b *launchOption, summary podSummary) int {
	return cmp.Or(
		compareBools(a.group.Spec.Paused, b.group.Spec.Paused),
		compareBools(a.accelerated && !summary.accelerated, b.accelerated && !summary.accelerated),
		cmp.Compare(b.group.Spec.Priority, a.group.Spec.Priority),
		compareBools(s.mayMissZone(a, summary), s.mayMissZone(b, summary)),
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

// addLaunch adds a machine to the plan.
func (s *simulation) addLaunch(o *launchOption) *node {
	n := &node{stage: planned}
	s.setOption(n, o)
	setUndoable(s, &s.planned, append(s.planned, n))
	return n
}

// setOption sets or changes a planned node's launch option, and keeps its pods.
func (s *simulation) setOption(n *node, o *launchOption) {
	future := s.cluster.CloneNode(o.template)
	if n.option != nil {
		for _, pod := range n.plannedPods() {
			s.cluster.Bind(pod, future)
		}
		s.cancelLaunch(n)
	}
	s.cluster.Add(future)
	s.countLaunches(o, 1)
	changed := *n
	changed.Node, changed.option, changed.group, changed.price = future, o, o.group, o.PricePerHour
	setUndoable(s, n, changed)
}

func (s *simulation) cancelLaunch(n *node) {
	s.cluster.Remove(n.Node)
	s.countLaunches(n.option, -1)
}

func (s *simulation) countLaunches(o *launchOption, machines int) {
	apply := func(machines int) {
		o.usage.AddTo(s.limits, -machines)
		o.group.plannedSize += machines
	}
	apply(machines)
	s.cluster.OnRollback(func() { apply(-machines) })
}

// dropEmptyLaunches cancels the launches, from that index on, that got no pod and are not needed for minSize.
func (s *simulation) dropEmptyLaunches(from int) {
	kept := slices.Clone(s.planned[:from])
	for _, n := range s.planned[from:] {
		if len(n.Pods) == len(n.option.template.Pods) && n.group.plannedSize > int(n.group.Spec.MinSize) {
			s.cancelLaunch(n)
		} else {
			kept = append(kept, n)
		}
	}
	setUndoable(s, &s.planned, kept)
}
