package planner

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// state is one plan in the making.
type state struct {
	snapshot *plan.Snapshot
	now      time.Time
	cluster  *scheduling.Cluster
	plan     plan.Plan

	groups []*group
	// nodes are the machines that exist or are on their way, and planned those that this plan buys.
	nodes   []*node
	planned []*node
	byName  map[string]*node
	// offers are built when first needed, in order of price.
	offers  []*offer
	budgets budgets

	daemons []*daemon
	live    []*scheduling.Pod
	pending []*scheduling.Pod
	spare   []*scheduling.Pod
	// hostPorts holds a placeholder pod for each sum of per-node pods that has some.
	hostPorts map[*v1alpha1.NodePods]*scheduling.Pod
	// stalled are the pending pods that the scheduler has failed to bind.
	stalled []*scheduling.Pod
	// breakers are by workload.
	breakers map[string]breaker
	heldBack map[*scheduling.Needs]heldBack
	// rejected holds a pod that each node's kubelet has refused. It is built when first needed.
	rejected map[string]*corev1.Pod
	// terminating holds the UIDs of pods that are ending, and so are left out of the cluster.
	terminating map[types.UID]bool
	// replicas counts each controller's live pods.
	replicas map[owner]int
	// unjudged says that the scheduler has yet to try some new pod.
	unjudged bool
}

type group struct {
	plan.Group
	nodes   []*node
	learned []v1alpha1.LearnedMachine
	// labelGuesses and commonNodePods stand in where nothing has been learned.
	labelGuesses   labelGuesses
	commonNodePods *v1alpha1.NodePods
	// attempts is set if this plan begins a tight move in the group.
	attempts *v1alpha1.Attempts
	// budget is the group's place in the state's budgets.
	budget int
	// staying counts the machines that the group has once the plan so far is carried out.
	staying int
	orphans int

	// These number its NodeRequests. launches is the end of the unbroken run of numbers that have been used.
	requestPrefix                     string
	launchNumbers                     map[int64]bool
	launches, newestLaunch, lastNamed int64

	backoffs []v1alpha1.LaunchBackoff
	// backingOff describes each of those that holds back a pod now.
	backingOff []string
}

func newState(snapshot *plan.Snapshot, now time.Time) *state {
	s := &state{
		snapshot:    snapshot,
		now:         now,
		byName:      make(map[string]*node, len(snapshot.Nodes)),
		terminating: map[types.UID]bool{},
		hostPorts:   map[*v1alpha1.NodePods]*scheduling.Pod{},
		replicas:    map[owner]int{},
		heldBack:    map[*scheduling.Needs]heldBack{},
		plan: plan.Plan{
			Launch: []plan.Launch{}, Remove: []plan.Removal{}, Move: []plan.Move{}, Keep: []plan.Keep{}, Unschedulable: []plan.Unschedulable{},
			Overdue: []plan.Overdue{}, Shortfalls: []plan.Shortfall{}, Placed: map[string]string{},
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
	daemonPods, sparePods := s.daemonStandIns(live), s.spareStandIns()
	s.findNodePods(live)
	s.learn()
	successors, predecessors := s.findSuccessors(live)
	portPods, nodePods := s.hostPortPlaceholders()
	cluster, rest := scheduling.NewCluster(snapshot.Objects, slices.Concat(live, daemonPods, sparePods, successors, portPods))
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
	for i, successor := range next(len(successors)) {
		s.live[predecessors[i]].Successor = &successor.Shape
	}
	for i, pod := range next(len(portPods)) {
		s.hostPorts[nodePods[i]] = pod
	}

	for _, n := range s.nodes {
		n.Node = cluster.NewNode(s.expectedLook(n))
	}
	s.bindRunning(s.live)
	for _, n := range s.nodes {
		s.chargeMissingDaemons(n)
		if n.object != nil || n.stage == starting {
			cluster.Add(n.Node)
		}
	}
	s.budgets = s.newBudgets()
	s.plan.Machines = s.describeMachines()
	return s
}

// livePods returns the pods that hold room or want it, in an order that does not depend on the snapshot's.
func (s *state) livePods() []*corev1.Pod {
	pods := make([]*corev1.Pod, 0, len(s.snapshot.Pods))
	for _, pod := range s.snapshot.Pods {
		switch {
		case podutil.IsFinished(pod):
		case pod.DeletionTimestamp != nil && !s.stillHoldsRoom(pod):
			s.terminating[pod.UID] = true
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

// stillHoldsRoom reports whether a terminating pod counts. One that ends sooner than a machine could
// boot does not, unless it is overdue, or it is a StatefulSet's and will be created again elsewhere.
func (s *state) stillHoldsRoom(pod *corev1.Pod) bool {
	const soon = time.Minute
	n := s.byName[pod.Spec.NodeName]
	if n == nil {
		return false
	}
	if n.willRecreate(pod) {
		return true
	}
	if s.snapshot.FromFiles {
		return false
	}
	if pod.DeletionTimestamp.Sub(s.now).Abs() > soon {
		return true
	}
	s.lookAgainAt(pod.DeletionTimestamp.Add(soon + time.Second))
	return false
}

func (s *state) bindRunning(pods []*scheduling.Pod) {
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

func (s *state) lookAgainAt(t time.Time) {
	if wait := t.Sub(s.now); wait > 0 && (s.plan.LookAgainIn == 0 || wait < s.plan.LookAgainIn) {
		s.plan.LookAgainIn = wait
	}
}

// set changes a value in a way that a rollback of the cluster takes back.
func set[T any](s *state, target *T, value T) {
	before := *target
	*target = value
	s.cluster.OnRollback(func() { *target = before })
}
