package forecast

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Layout is every node with its pods, before and after a plan.
type Layout struct {
	Nodes []NodeLayout
	// Unplaced names the evicted pods for which the layout found no other node.
	Unplaced []string
}

// Fate is what a plan does with a node.
type Fate string

// What a plan can do with a node.
const (
	FateLaunch Fate = "launch"
	FateRemove Fate = "remove"
	FateKeep   Fate = "keep"
	// FateUnmanaged marks a node that is in no NodeGroup.
	FateUnmanaged Fate = "unmanaged"
)

// NodeLayout is one node and its pods. A node that is not launched yet has a generated name.
type NodeLayout struct {
	Name, Group string
	offering.Key
	PricePerHour  float64
	Allocatable   corev1.ResourceList
	Fate          Fate
	Why           string
	Paused        bool
	Before, After []Occupant
}

// Role is what a plan does with a pod.
type Role string

// What a plan can do with a pod, in the order in which a node's pods are listed.
const (
	RoleDaemon Role = "daemon"
	RoleStays  Role = "stays"
	RoleMoves  Role = "moves"
	RoleNew    Role = "new"
	RoleStops  Role = "stops"
)

var podOrder = []Role{RoleDaemon, RoleStays, RoleMoves, RoleNew, RoleStops}

// Occupant is a pod on a node. A DaemonSet's pod may not exist yet, and then shows the capacity reserved for it.
type Occupant struct {
	*corev1.Pod
	Role Role
	// From and To are set for a pod that moves.
	From, To string
}

// buildLayout applies a plan to a simulated cluster. before holds the pods as they were read, and cluster.Pods those that were planned for.
func buildLayout(cluster *plan.Snapshot, before []*corev1.Pod, plan *plan.Plan) *Layout {
	b := newLayoutBuilder(cluster)
	b.addNodes(cluster, plan)
	l := &Layout{Unplaced: b.place(plan)}
	planned := make(map[string]bool, len(b.pods))
	for _, pod := range b.pods {
		planned[pod.Key()] = true
		from, to := b.byName[pod.Spec.NodeName], b.at[pod]
		row := Occupant{Pod: pod.Pod, Role: RoleMoves, From: pod.Spec.NodeName}
		switch {
		case podutil.IsOwnedByNode(pod.Pod):
			row = Occupant{Pod: pod.Pod, Role: RoleDaemon}
		case from == nil:
			row = Occupant{Pod: pod.Pod, Role: RoleNew}
		case from == to:
			row = Occupant{Pod: pod.Pod, Role: RoleStays}
		case to != nil:
			row.To = to.Name
		}
		if from != nil {
			from.Before = append(from.Before, row)
		}
		if to != nil {
			to.After = append(to.After, row)
		}
	}
	for _, pod := range before {
		if isActive(pod) && b.byName[pod.Spec.NodeName] != nil && !planned[pod.Namespace+"/"+pod.Name] {
			b.byName[pod.Spec.NodeName].Before = append(b.byName[pod.Spec.NodeName].Before, Occupant{Pod: pod, Role: RoleStops})
		}
	}
	for _, n := range b.nodes {
		for _, rows := range [][]Occupant{n.Before, n.After} {
			slices.SortFunc(rows, func(a, b Occupant) int {
				return cmp.Or(slices.Index(podOrder, a.Role)-slices.Index(podOrder, b.Role), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
			})
		}
		l.Nodes = append(l.Nodes, n.NodeLayout)
	}
	return l
}

func isActive(pod *corev1.Pod) bool { return !podutil.IsFinished(pod) && pod.DeletionTimestamp == nil }

// layoutBuilder is the simulated cluster that a plan is applied to.
type layoutBuilder struct {
	cluster       *scheduling.Cluster
	pods, daemons []*scheduling.Pod
	nodes         []*layoutNode
	// byName holds the nodes that exist or are starting. launched holds the plan's new nodes, in its order.
	byName   map[string]*layoutNode
	launched []*layoutNode
	at       map[*scheduling.Pod]*layoutNode
}

type layoutNode struct {
	NodeLayout
	simulated *scheduling.Node
	// unschedulable is true if evicted pods cannot move to this node.
	unschedulable bool
}

func newLayoutBuilder(cluster *plan.Snapshot) *layoutBuilder {
	var pods []*corev1.Pod
	for _, pod := range cluster.Pods {
		if isActive(pod) {
			pods = append(pods, pod)
		}
	}
	live := len(pods)
	for i := range cluster.DaemonSets {
		pods = append(pods, planner.DaemonPod(&cluster.DaemonSets[i]))
	}
	scratch, compiled := scheduling.NewCluster(cluster.Objects, pods)
	return &layoutBuilder{cluster: scratch, pods: compiled[:live], daemons: compiled[live:], byName: map[string]*layoutNode{}, at: map[*scheduling.Pod]*layoutNode{}}
}

func (b *layoutBuilder) add(node *corev1.Node, layout NodeLayout) *layoutNode {
	layout.Name, layout.Allocatable = node.Name, node.Status.Allocatable
	n := &layoutNode{NodeLayout: layout, simulated: b.cluster.NewNode(node)}
	b.nodes = append(b.nodes, n)
	return n
}

func (b *layoutBuilder) addNodes(cluster *plan.Snapshot, planned *plan.Plan) {
	groups := map[string]plan.Group{}
	for _, group := range cluster.Groups {
		groups[group.Name] = group
	}
	future := func(name, group string, key offering.Key, allocatable corev1.ResourceList) *corev1.Node {
		offer, _ := offering.Find(groups[group].Offerings, key)
		offer.Key, offer.Allocatable = key, allocatable
		return offer.Node(groups[group].NodeGroup, name)
	}
	for i, l := range planned.Launch {
		key := offering.Key{Machine: l.Machine, Zone: l.Zone, CapacityType: l.CapacityType}
		b.launched = append(b.launched, b.add(future(fmt.Sprint("new node ", i+1), l.Group, key, l.Allocatable),
			NodeLayout{Group: l.Group, Key: key, PricePerHour: l.PricePerHour, Fate: FateLaunch, Why: l.Message, Paused: l.Paused}))
	}
	for i := range cluster.Nodes {
		if node := &cluster.Nodes[i]; node.Name != "" {
			b.byName[node.Name] = b.add(node, NodeLayout{Key: offering.KeyOfNode(node), Fate: FateUnmanaged, Why: "it is in no NodeGroup, so it is left alone"})
			b.byName[node.Name].unschedulable = !planner.IsReady(node)
		}
	}
	requested := map[string]corev1.ResourceList{}
	for i := range cluster.Requests {
		requested[cluster.Requests[i].Name] = cluster.Requests[i].Spec.Allocatable
	}
	for _, m := range planned.Machines {
		key, n := offering.Key{Machine: m.Machine, Zone: m.Zone, CapacityType: m.CapacityType}, b.byName[m.Name]
		fate := FateKeep
		if n == nil {
			n = b.add(future(m.Name, m.Group, key, requested[m.Name]), NodeLayout{})
			if b.byName[m.Name] = n; m.State == plan.StateDraining {
				fate = FateRemove
			}
		}
		n.Group, n.Key, n.PricePerHour, n.Fate, n.Why = m.Group, key, m.PricePerHour, fate, "it is "+m.State
		n.unschedulable = m.State == plan.StateDraining || m.State == plan.StateUnready
	}
	for _, keep := range planned.Keep {
		if n := b.byName[keep.Node]; n != nil {
			n.Why = keep.Message
		}
	}
	for _, move := range planned.Move {
		if n := b.byName[move.Node]; n != nil {
			n.Why, n.Paused, n.unschedulable = move.Message, move.Paused, true
		}
	}
	for _, removal := range planned.Remove {
		if n := b.byName[removal.Node]; n != nil {
			n.Fate, n.Why, n.Paused, n.unschedulable = FateRemove, removal.Message, removal.Paused, true
		}
	}
}
