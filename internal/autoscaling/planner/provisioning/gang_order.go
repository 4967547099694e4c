package provisioning

import (
	"cmp"
	"slices"
	"sort"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// placeGangs places the wanted gangs whose pods all fit on the nodes that exist or are starting.
func (p *Provisioner) placeGangs(nodes []*simulation.Node, wanted func(*gangState) bool) {
	open := p.newOpenNodes(nodes)
	for _, g := range p.gangs {
		if g.isWaiting() && wanted(g) {
			p.placeGang(g, gangScope{held: g.held, nodes: open.forGang(g), atLeast: len(g.pending)})
		}
	}
}

// provisionGangs plans launches for one gang after another, each after the other pods of a higher priority. A gang's machines are
// kept out of the scope, so that their zone and type stay as they are. Other pods can use only those that are shared.
func (p *Provisioner) provisionGangs(demand []*scheduling.Pod, scope *LaunchScope, existing []*simulation.Node) (left []*scheduling.Pod, shared []*simulation.Node) {
	open, tooFull := p.newOpenNodes(existing), map[string]int{}
	for _, g := range p.gangs {
		if !g.isWaiting() || (p.DryRun && len(g.held) > 0) {
			continue
		}
		// The demand is sorted by priority.
		if higher := sort.Search(len(demand), func(i int) bool { return corev1helpers.PodPriority(demand[i].Pod) <= g.priority }); higher > 0 {
			left = append(left, p.provisionByPriority(p.Place(demand[:higher], shared), *scope, existing)...)
			demand = demand[higher:]
		}
		from, options := len(p.Planned), p.optionsFor(g, scope.Options)
		if (len(options) > 0 && p.joinLaunch(g, shared, tooFull)) || !p.placeGang(g, gangScope{held: g.held, nodes: open.forGang(g), options: options}) {
			continue
		}
		launched := slices.Clone(p.Planned[from:])
		if used := lists.Filter(launched, func(n *simulation.Node) bool { return len(n.PlannedPods()) > 0 }); len(used) == 1 && p.mayShareLaunch(g, used[0]) {
			shared = append(shared, used[0])
		} else {
			for _, n := range used {
				p.launchedFor[n] = g
			}
		}
		p.Planned = slices.Insert(p.Planned[:from], scope.FirstLaunch, launched...)
		scope.FirstLaunch += len(launched)
	}
	if !p.DryRun {
		p.decideHolds(open, scope.Options)
	}
	left = append(left, demand...)
	simulation.SortForPlacement(left)
	return p.Place(left, shared), shared
}

// optionsFor returns no options for a gang that may not launch.
func (p *Provisioner) optionsFor(g *gangState, options []*simulation.LaunchOption) []*simulation.LaunchOption {
	if g.onlyChecks() || g.priority < p.MinPodPriority() || p.isOverdue(g) {
		return nil
	}
	return options
}

// compareGangs gives the order in which gangs are served. One that has begun goes before a new one, and then the oldest.
func compareGangs(a, b *gangState) int {
	return cmp.Or(
		cmp.Compare(b.priority, a.priority), lists.CompareBools(b.hasPromisedRoom(), a.hasPromisedRoom()),
		a.created.Compare(b.created), cmp.Compare(a.String(), b.String()),
	)
}

// hasPromisedRoom reports whether some of the cluster's free capacity is there for this gang.
func (g *gangState) hasPromisedRoom() bool {
	return len(g.machines)+len(g.shared) > 0 || (g.request != nil && g.request.Booked)
}
