package planner

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// simulation holds the simulated cluster and the plan that is being built from it.
type simulation struct {
	snapshot *plan.Snapshot
	now      time.Time
	cluster  *scheduling.Cluster
	plan     plan.Plan

	groups []*group
	// nodes are the nodes and machines that exist or are starting. planned are the machines that this plan launches.
	nodes   []*node
	planned []*node
	byName  map[string]*node
	// options is built on first use by allOptions, and sorted by price.
	options []*launchOption
	limits  limits

	daemons []*daemon
	live    []*scheduling.Pod
	pending []*scheduling.Pod
	spare   []*scheduling.Pod
	// hostPorts holds a placeholder pod for each NodePods that has host ports.
	hostPorts map[*v1alpha1.NodePods]*scheduling.Pod
	// stalled are the pending pods that the scheduler has failed to bind.
	stalled []*scheduling.Pod
	// breakers is keyed by workload.
	breakers  map[string]breaker
	backedOff map[*scheduling.NodeConstraints]backedOff
	// rejected holds, by node name, a pod that the kubelet rejected. It is built on first use.
	rejected map[string]*corev1.Pod
	// terminatingPods holds the UIDs of the terminating pods that are left out of the simulated cluster.
	terminatingPods map[types.UID]bool
	// replicas counts each controller's live pods.
	replicas map[owner]int
	// reserved holds the last plan's unfilled reservations. sizes caches placement.SizeOf.
	reserved map[placement.Class][]*reserved
	sizes    map[*scheduling.PodResources]string
	// hasUntriedPods means that the scheduler has not yet tried some new pod.
	hasUntriedPods bool
}

type group struct {
	plan.Group
	nodes        []*node
	observations []v1alpha1.LearnedMachine
	// inferredLabels and commonNodePods are used for machine types and zones in which no node has been observed.
	inferredLabels inferredLabels
	commonNodePods *v1alpha1.NodePods
	// attempts is set if this plan begins a tight move in the group.
	attempts *v1alpha1.Attempts
	// limitIndex is the index of the group's maxSize in simulation.limits.
	limitIndex int
	// plannedSize is the number of machines that the group will have once the plan so far is carried out.
	plannedSize int
	orphans     int

	// These fields number the group's NodeRequests. Every number up to launches has been used.
	requestPrefix                     string
	launchNumbers                     map[int64]bool
	launches, newestLaunch, lastNamed int64

	backoffs []v1alpha1.LaunchBackoff
	// backingOff describes each of the backoffs that is blocking a launch now.
	backingOff []string
}

func newSimulation(snapshot *plan.Snapshot, now time.Time) *simulation {
	s := &simulation{
		snapshot:        snapshot,
		now:             now,
		byName:          make(map[string]*node, len(snapshot.Nodes)),
		terminatingPods: map[types.UID]bool{},
		hostPorts:       map[*v1alpha1.NodePods]*scheduling.Pod{},
		replicas:        map[owner]int{},
		sizes:           map[*scheduling.PodResources]string{},
		backedOff:       map[*scheduling.NodeConstraints]backedOff{},
		plan: plan.Plan{
			Launch: []plan.Launch{}, Remove: []plan.Removal{}, Move: []plan.Move{}, Keep: []plan.Keep{}, Unschedulable: []plan.Unschedulable{},
			Overdue: []plan.Overdue{}, Shortfalls: []plan.Shortfall{}, Placements: []plan.Placement{},
		},
	}
	for _, g := range snapshot.Groups {
		s.groups = append(s.groups, &group{Group: g})
	}
	slices.SortFunc(s.groups, func(a, b *group) int { return cmp.Compare(a.Name, b.Name) })
	s.findNodes()
	s.findLaunches()
	s.findOrphans()

	live := s.livePods()
	daemonPods, sparePods := s.daemonPlaceholders(live), s.sparePlaceholders()
	s.findNodePods(live)
	s.observeMachineTypes()
	recreatedPods, originals := s.findRecreatedPods(live)
	portPods, nodePods := s.hostPortPlaceholders()
	cluster, rest := scheduling.NewCluster(snapshot.Objects, slices.Concat(live, daemonPods, sparePods, recreatedPods, portPods))
	next := func(count int) (pods []*scheduling.Pod) {
		pods, rest = rest[:count:count], rest[count:]
		return pods
	}
	s.cluster = cluster
	s.live = next(len(live))
	for i, pod := range next(len(daemonPods)) {
		s.daemons[i].pod = pod
	}
	s.spare = next(len(sparePods))
	for i, recreated := range next(len(recreatedPods)) {
		s.live[originals[i]].Recreated = &recreated.EquivalenceClass
	}
	for i, pod := range next(len(portPods)) {
		s.hostPorts[nodePods[i]] = pod
	}

	for _, n := range s.nodes {
		n.Node = cluster.NewNode(s.simulatedNode(n))
	}
	s.bindRunning(s.live)
	for _, n := range s.nodes {
		s.reserveMissingDaemons(n)
		if n.object != nil || n.stage == starting {
			cluster.Add(n.Node)
		}
	}
	s.findReservations()
	s.limits = s.newLimits()
	s.plan.Machines = s.describeMachines()
	return s
}

// livePods returns the pods that use or need capacity, sorted so that the plan doesn't depend on the snapshot's order.
func (s *simulation) livePods() []*corev1.Pod {
	pods := make([]*corev1.Pod, 0, len(s.snapshot.Pods))
	for _, pod := range s.snapshot.Pods {
		switch {
		case podutil.IsFinished(pod):
		case pod.DeletionTimestamp != nil && !s.stillUsesCapacity(pod):
			s.terminatingPods[pod.UID] = true
		default:
			pods = append(pods, pod)
			if pod.DeletionTimestamp == nil {
				s.replicas[ownerOf(pod)]++
			}
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		if a.Namespace != b.Namespace {
			return cmp.Compare(a.Namespace, b.Namespace)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return pods
}

// stillUsesCapacity reports whether a terminating pod still counts against its node. One that will be gone before a new machine
// could boot doesn't. One that is stuck terminating does, as does a drained StatefulSet pod that has yet to be recreated.
func (s *simulation) stillUsesCapacity(pod *corev1.Pod) bool {
	const soon = time.Minute
	n := s.byName[pod.Spec.NodeName]
	if n == nil {
		return false
	}
	if n.awaitsRecreation(pod) {
		return true
	}
	if s.snapshot.FromFiles {
		return false
	}
	if pod.DeletionTimestamp.Sub(s.now).Abs() > soon {
		return true
	}
	s.requeueAt(pod.DeletionTimestamp.Add(soon + time.Second))
	return false
}

func (s *simulation) bindRunning(pods []*scheduling.Pod) {
	for _, pod := range pods {
		name := pod.Spec.NodeName
		if name == "" && podutil.IsOwnedByDaemonSet(pod.Pod) {
			name = daemonTarget(pod.Pod)
		}
		if n := s.byName[name]; n != nil {
			s.cluster.Bind(pod, n.Node)
		} else if name == "" {
			s.pending = append(s.pending, pod)
		}
	}
}

func (s *simulation) requeueAt(t time.Time) {
	if wait := t.Sub(s.now); wait > 0 && (s.plan.RequeueAfter == 0 || wait < s.plan.RequeueAfter) {
		s.plan.RequeueAfter = wait
	}
}

// setUndoable assigns a value, and restores the old one if the simulated cluster is rolled back.
func setUndoable[T any](s *simulation, target *T, value T) {
	before := *target
	*target = value
	s.cluster.OnRollback(func() { *target = before })
}
