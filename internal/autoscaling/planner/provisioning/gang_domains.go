package provisioning

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// cloudPicks stands for the zone of a machine whose cloud chooses it.
const cloudPicks = "*"

// gangSearch holds the domains in which a gang could be placed, best first.
type gangSearch struct {
	*Provisioner
	gang *gangState
	// zones divides the scope.
	scope   gangScope
	zones   map[string]*gangScope
	domains []*gangDomain
	// largest is the pending pod that the domains are ranked for.
	largest                 *scheduling.Pod
	accelerated, singleZone bool
}

// gangDomain is a zone and a machine type. Either is "" if the gang need not keep to one.
type gangDomain struct {
	zone, machine string
	options       []*simulation.LaunchOption
	// held counts the machines that were delivered there, and running and runningOnType the gang's pods.
	held, running, runningOnType int
	// These are estimates from the pods that are like the largest. atMost is never too low, and best is nil if they need no launch.
	atMost int
	best   *simulation.LaunchOption
	cost   float64
}

func (p *Provisioner) newGangSearch(g *gangState, scope gangScope) *gangSearch {
	// Building the options binds their DaemonSet pods, which no rollback may undo.
	p.AllOptions()
	s := &gangSearch{Provisioner: p, gang: g, scope: scope, zones: map[string]*gangScope{}, accelerated: g.isAccelerated()}
	s.largest = slices.MaxFunc(g.pending, func(a, b *scheduling.Pod) int {
		return cmp.Or(cmp.Compare(a.Resources.Accelerators, b.Resources.Accelerators), slices.Compare(a.Resources.Requests, b.Resources.Requests))
	})
	s.singleZone = p.keepsToOneZone(g)
	s.scope.held = lists.Filter(scope.held, (*simulation.Node).AcceptsPods)
	if g.onlyChecks() {
		s.scope.nodes = lists.Filter(scope.nodes, func(n *simulation.Node) bool { return n.Stage == simulation.Ready })
	}
	s.divideByZone()
	pinned := s.pinnedZones()
	for zone := range s.zones {
		if len(pinned) == 0 || pinned.Has(zone) || !s.isAnchor(s.largest) {
			s.addDomains(zone)
		}
	}
	s.rankDomains()
	return s
}

func (g *gangState) isAccelerated() bool {
	return slices.ContainsFunc(g.members, func(pod *scheduling.Pod) bool { return pod.Resources.Accelerators > 0 })
}

// keepsToOneZone is true for a gang with GPUs, unless it says otherwise or its pods' own rules need several zones.
func (p *Provisioner) keepsToOneZone(g *gangState) bool {
	if g.SingleZone != nil {
		return *g.SingleZone
	}
	anchors := lists.Filter(g.members, func(pod *scheduling.Pod) bool { return pod.Resources.Accelerators > 0 })
	if len(anchors) == 0 || slices.ContainsFunc(anchors, func(pod *scheduling.Pod) bool { return spreadsOverZones(pod.Pod) }) {
		return false
	}
	var common sets.Set[string]
	seen := sets.New[*scheduling.NodeConstraints]()
	for _, pod := range anchors {
		if seen.Has(pod.NodeConstraints) {
			continue
		}
		seen.Insert(pod.NodeConstraints)
		zones := sets.New[string]()
		for _, o := range p.AllOptions() {
			if o.Accelerated && pod.NodeConstraints.Matches(o.Template) {
				zones.Insert(zoneLabel(o.Template))
			}
		}
		if common != nil && len(zones) > 0 {
			common = common.Intersection(zones)
		} else if len(zones) > 0 {
			common = zones
		}
	}
	return common == nil || len(common) > 0
}

func spreadsOverZones(pod *corev1.Pod) bool {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil &&
		slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelTopologyZone }) {
		return true
	}
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.TopologyKey == corev1.LabelTopologyZone && c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
}

// isAnchor reports whether the pod must be in the gang's zone. One without a GPU in a gang that has them, such as a launcher or
// a Ray head, only prefers it: it often runs before the zone is chosen.
func (s *gangSearch) isAnchor(pod *scheduling.Pod) bool {
	return !s.accelerated || pod.Resources.Accelerators > 0
}

// sharesType reports whether the pod's new machine must be of the domain's type, because a job goes as fast as its slowest GPU.
func (s *gangSearch) sharesType(pod *scheduling.Pod) bool {
	return s.singleZone && pod.Resources.Accelerators > 0 && pod.Resources.Accelerators == s.largest.Resources.Accelerators && pod.NodeConstraints == s.largest.NodeConstraints
}

// zoneOf treats all the zones that a cloud picks from as one, unless the gang has asked for a single zone itself.
func (s *gangSearch) zoneOf(group *simulation.Group, zone string) string {
	switch {
	case !s.singleZone:
		return ""
	case s.gang.followsCloud(group):
		return cloudPicks
	}
	return zone
}

// followsCloud reports whether the gang accepts whichever zones the group's cloud picks.
func (g *gangState) followsCloud(group *simulation.Group) bool {
	return cloudPicksZone(group) && g.SingleZone == nil
}

func cloudPicksZone(group *simulation.Group) bool {
	return group != nil && group.Status.Cloud != nil && len(group.Status.Cloud.PicksZoneFrom) > 1
}

func (s *gangSearch) zoneOfNode(n *simulation.Node) string {
	return s.zoneOf(n.Group, zoneLabel(n.Node))
}

// zoneLabel is also how an option's zone is read. An Azure group without zones offers the zone "", and its nodes are labelled "0".
func zoneLabel(n *scheduling.Node) string { return n.Labels[corev1.LabelTopologyZone] }

func (s *gangSearch) divideByZone() {
	if !s.singleZone {
		s.zones[""] = &s.scope
		return
	}
	in := func(zone string) *gangScope {
		if s.zones[zone] == nil {
			s.zones[zone] = &gangScope{}
		}
		return s.zones[zone]
	}
	for _, n := range s.scope.held {
		zone := in(s.zoneOfNode(n))
		zone.held = append(zone.held, n)
	}
	for _, n := range s.scope.nodes {
		zone := in(s.zoneOfNode(n))
		zone.nodes = append(zone.nodes, n)
	}
	for _, o := range s.scope.options {
		if name := s.zoneOf(o.Group, zoneLabel(o.Template)); name == cloudPicks || len(o.OtherZones) == 0 {
			zone := in(name)
			zone.options = append(zone.options, o)
		}
	}
}

// pinnedZones returns the zones that the gang has already begun in.
func (s *gangSearch) pinnedZones() sets.Set[string] {
	zones := sets.New[string]()
	if request := s.gang.request; request != nil && request.Zone != "" && s.singleZone {
		return zones.Insert(request.Zone)
	}
	for _, pod := range s.gang.members {
		if n := s.nodeOf(pod.Pod); n != nil && s.isAnchor(pod) {
			zones.Insert(s.zoneOfNode(n))
		}
	}
	return zones
}

func (s *gangSearch) addDomains(zone string) {
	scope, byType := s.zones[zone], map[string]*gangDomain{}
	of := func(machine string) *gangDomain {
		if !s.sharesType(s.largest) {
			machine = ""
		}
		if byType[machine] == nil {
			byType[machine] = &gangDomain{zone: zone, machine: machine}
		}
		return byType[machine]
	}
	heldRoom, openRoom := map[*gangDomain]int{}, 0
	for _, n := range scope.held {
		if room := s.roomOn(n.Node); room > 0 {
			domain := of(n.Request.Spec.Machine)
			domain.held, heldRoom[domain] = domain.held+1, heldRoom[domain]+room
		}
	}
	for _, n := range scope.nodes {
		openRoom += s.roomOn(n.Node)
	}
	for _, o := range scope.options {
		if s.roomOn(o.Template) > 0 {
			domain := of(o.Machine)
			domain.options = append(domain.options, o)
		}
	}
	if len(byType) == 0 {
		of("")
	}
	running, onType := 0, map[string]int{}
	for _, pod := range s.gang.present {
		if n := s.nodeOf(pod); n != nil && s.zoneOfNode(n) == zone {
			running++
			onType[n.Offering.Machine]++
		}
	}
	alike := lists.Filter(s.gang.pending, func(pod *scheduling.Pod) bool {
		return slices.Equal(pod.Resources.Requests, s.largest.Resources.Requests) && pod.NodeConstraints == s.largest.NodeConstraints && s.isAnchor(pod)
	})
	for _, domain := range byType {
		domain.running, domain.runningOnType = running, onType[domain.machine]
		s.estimate(domain, len(alike)-openRoom-heldRoom[domain])
		s.domains = append(s.domains, domain)
	}
}

// roomOn returns how many pods like the largest the node's free resources would hold.
func (s *gangSearch) roomOn(n *scheduling.Node) int {
	if !s.hasRoom(s.largest, n) {
		return 0
	}
	room := len(s.gang.pending)
	for i, amount := range s.largest.Resources.Requests {
		if amount > 0 {
			room = min(room, int(n.Free[i]/amount))
		}
	}
	return room
}

// estimate takes the number of pods like the largest that need a new machine in the domain.
func (s *gangSearch) estimate(domain *gangDomain, missing int) {
	if domain.atMost = len(s.gang.pending); missing <= 0 {
		return
	}
	summary, launchable := s.SummaryOf([]*scheduling.Pod{s.largest}), 0
	domain.cost = math.Inf(1)
	for _, o := range domain.options {
		allowed := float64(missing)
		for _, use := range o.Usage {
			const roundingError = 1e-6
			allowed = min(allowed, math.Floor(s.Limits[use.Limit]/use.Amount+roundingError))
		}
		if allowed < 1 {
			continue
		}
		each := s.roomOn(o.Template)
		launchable += each * int(allowed)
		cost := o.PricePerHour * float64((missing+each-1)/each)
		if domain.best == nil || cmp.Or(s.compareTiers(o, domain.best, summary), cmp.Compare(cost, domain.cost)) < 0 {
			domain.best, domain.cost = o, cost
		}
	}
	domain.atMost -= max(missing-launchable, 0)
}

func (s *gangSearch) rankDomains() {
	// Zones that are otherwise equal take turns, so that each retry after a back-off does not begin in the same one.
	all := sets.KeySet(s.zones)
	for _, o := range s.AllOptions() {
		all.Insert(zoneLabel(o.Template))
	}
	zones, turn, failures := sets.List(all), map[string]int{}, 0
	for _, record := range s.breakers[s.breakerKey(s.gang.String())] {
		failures += int(record.Failures)
	}
	for i := range zones {
		turn[zones[(i+failures)%len(zones)]] = i
	}
	summary := s.SummaryOf([]*scheduling.Pod{s.largest})
	byOption := func(a, b *gangDomain) int {
		if a.best == nil || b.best == nil {
			return cmp.Compare(a.cost, b.cost)
		}
		score := s.largest.NodeConstraints.Score
		return cmp.Or(s.compareTiers(a.best, b.best, summary), lists.CompareBools(a.zone == cloudPicks, b.zone == cloudPicks),
			cmp.Compare(a.cost, b.cost), cmp.Compare(score(b.best.Template), score(a.best.Template)))
	}
	needsLaunch := func(d *gangDomain) bool { return d.best != nil || d.cost > 0 }
	slices.SortFunc(s.domains, func(a, b *gangDomain) int {
		return cmp.Or(
			lists.CompareBools(needsLaunch(a), needsLaunch(b)), cmp.Compare(b.held, a.held), cmp.Compare(b.runningOnType, a.runningOnType),
			byOption(a, b), cmp.Compare(b.running, a.running), cmp.Compare(turn[a.zone], turn[b.zone]), cmp.Compare(a.machine, b.machine),
		)
	})
}
