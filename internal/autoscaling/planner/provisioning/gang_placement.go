package provisioning

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/kube/gang"
)

// gangScope is what one attempt to place a gang may use.
type gangScope struct {
	// held are machines that only this gang may use, and nodes are open to all.
	held, nodes []*simulation.Node
	options     []*simulation.LaunchOption
	// atLeast is how many of the pending pods must get room, if that is more than the gang's minimum requires.
	atLeast int
}

// gangPlacement is where a gang's pending pods go.
type gangPlacement struct {
	pods, left []*scheduling.Pod
	nodes      []*simulation.Node
	zone       string
	// readyAt caches GangReadyAt.
	readyAt time.Time
}

// placeGang places as many of the pending pods as it can in one domain. If they are too few for the gang, it changes nothing.
func (p *Provisioner) placeGang(g *gangState, scope gangScope) bool {
	if g.Problem != "" || len(g.pending) == 0 || !g.isMetBy(g.pending) {
		return false
	}
	search := p.newGangSearch(g, scope)
	checkpoint := p.Cluster.Checkpoint()
	var best *gangDomain
	most := max(scope.atLeast, g.Min-len(g.present), 1) - 1
	for _, domain := range search.domains {
		if domain.atMost <= most {
			continue
		}
		placed := search.placeIn(domain)
		if len(placed.pods) > most && g.isMetBy(placed.pods) {
			// Machines that have been delivered are not given up for the sake of pods beyond the minimum.
			if len(placed.left) == 0 || domain.held > 0 {
				g.placed = placed
				return true
			}
			best, most = domain, len(placed.pods)
		}
		p.Cluster.Rollback(checkpoint)
	}
	if best != nil {
		g.placed = search.placeIn(best)
	}
	return best != nil
}

// placeIn places the pending pods that fit in the domain. Those that a task's minimum needs go first.
func (s *gangSearch) placeIn(domain *gangDomain) *gangPlacement {
	from, missing := len(s.Planned), s.gang.missingPerTask()
	required, others := lists.Partition(s.gang.pending, func(pod *scheduling.Pod) bool {
		missing[gang.TaskOf(pod.Pod)]--
		return missing[gang.TaskOf(pod.Pod)] >= 0
	})
	inZone, anywhere := s.zones[domain.zone], s.scope
	ofType := gangScope{nodes: inZone.nodes, options: domain.options}
	// The type is the one that was asked for, or a cloud that substitutes another would never complete the gang.
	ofType.held = lists.Filter(inZone.held, func(n *simulation.Node) bool { return domain.machine == "" || n.Request.Spec.Machine == domain.machine })

	placed := &gangPlacement{}
	for _, pods := range [][]*scheduling.Pod{required, others} {
		typed, rest := lists.Partition(pods, s.sharesType)
		typed = s.provisionWithin(ofType, typed, from)
		anchors, helpers := lists.Partition(s.provisionWithin(*inZone, rest, from), s.isAnchor)
		placed.left = slices.Concat(placed.left, typed, anchors, s.provisionWithin(anywhere, helpers, from))
	}

	isPlaced := sets.New(s.gang.pending...).Delete(placed.left...).Has
	placed.pods = lists.Filter(s.gang.pending, isPlaced)
	placed.nodes = lists.Filter(slices.Concat(anywhere.held, anywhere.nodes, s.Planned[from:]), func(n *simulation.Node) bool {
		return slices.ContainsFunc(n.Pods, isPlaced)
	})
	if !slices.ContainsFunc(placed.nodes, func(n *simulation.Node) bool { return s.zoneOfNode(n) != domain.zone }) && domain.zone != cloudPicks {
		placed.zone = domain.zone
	}
	return placed
}

// provisionWithin places pods on the scope's nodes, then on the gang's launches, which begin at from, and then on new ones. A
// pod of low priority gets only the room that is left there.
func (s *gangSearch) provisionWithin(scope gangScope, pods []*scheduling.Pod, from int) (left []*scheduling.Pod) {
	if len(pods) == 0 {
		return nil
	}
	existing := slices.Concat(scope.held, scope.nodes)
	pods = s.PlaceAsRequested(pods, existing)
	pods = s.PlaceAsReserved(pods, func(_ *scheduling.Pod, n *simulation.Node) bool { return slices.Contains(existing, n) })
	if pods = s.Place(s.Place(pods, existing), s.Planned[from:]); len(pods) == 0 || len(scope.options) == 0 {
		return pods
	}
	low, pods := lists.Partition(pods, s.isLowPriority)
	launches := LaunchScope{Options: scope.options, MaxSteps: ReplacementSteps, FirstLaunch: len(s.Planned)}
	left = s.ProvisionFor(pods, launches, existing)
	s.DropEmptyLaunches(launches.FirstLaunch)
	s.chooseCheapestOptions(s.Planned[launches.FirstLaunch:], launches, maps.Clone(s.nodesInZone))
	return append(left, s.Place(low, s.Planned[from:])...)
}
