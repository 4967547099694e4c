package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// LaunchOption is one offering of one group, with a template of the node that it would become, DaemonSet pods included.
type LaunchOption struct {
	offering.Offering
	Group    *Group
	Template *scheduling.Node
	// Domain numbers the failure domain of the template, and Usage is what one machine counts against each limit.
	Domain      int
	Usage       binpack.Usage
	Accelerated bool
	// Failure is set while the offering is backed off.
	Failure *v1alpha1.Failure
	// OtherZones are the nodes that it may become if the cloud picks the zone. ZoneBackoff is set while its own zone is backed
	// off.
	OtherZones  []*scheduling.Node
	ZoneBackoff *v1alpha1.ZoneMiss
}

// AllOptions returns every group's options, cheapest first, including those that are backed off.
func (s *Simulation) AllOptions() []*LaunchOption {
	if s.options != nil {
		return s.options
	}
	s.options = []*LaunchOption{}
	failures := s.recentFailures()
	domains := map[string]int{}
	for _, g := range s.Groups {
		if g.DeletionTimestamp != nil {
			continue
		}
		required := offering.Requirements(g.NodeGroup)
		for _, o := range offering.WithLabelChoice(g.NodeGroup, g.Offerings) {
			simulated := g.declaredNode(o, fmt.Sprint("podtide-future-", len(s.options)))
			if !required(simulated) {
				continue
			}
			g.addObservedLabels(simulated)
			template := s.Cluster.NewNode(simulated, g.devicesOf(o).slices...)
			s.reserveNodePods(template, g.nodePodsOf(o.Machine), nil)
			s.reserveDaemons(template, g.observedType(o.Machine).Labels)
			domain := s.Cluster.FailureDomain(template)
			if _, known := domains[domain]; !known {
				domains[domain] = len(domains)
			}
			usage := slices.Concat(usageOf(g, template, o.PricePerHour), g.staticUsage(), s.reservedUsage(o))
			s.options = append(s.options, &LaunchOption{
				Offering: o, Group: g, Template: template, Domain: domains[domain], Usage: usage,
				Accelerated: template.Accelerators > 0, Failure: failures[groupOffering{g.Name, o.Key}],
			})
			s.addOtherZones(s.options[len(s.options)-1])
		}
	}
	slices.SortStableFunc(s.options, func(a, b *LaunchOption) int { return cmp.Compare(a.PricePerHour, b.PricePerHour) })
	for _, o := range s.options {
		o.Group.options = append(o.Group.options, o)
	}
	return s.options
}

// OptionsOf is AllOptions for one group.
func (s *Simulation) OptionsOf(g *Group) []*LaunchOption {
	s.AllOptions()
	return g.options
}

// AvailableOptions returns the options that the current pass can launch, sorted by price.
func (s *Simulation) AvailableOptions() []*LaunchOption {
	return lists.Filter(s.AllOptions(), s.CanLaunch)
}
