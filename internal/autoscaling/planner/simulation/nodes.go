package simulation

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Stage is how far a machine has come.
type Stage int

// The stages. Planned machines are those that this plan launches.
const (
	Ready Stage = iota
	// Starting machines count as the nodes that they will become, so that nothing is launched twice.
	Starting
	Unready
	// Terminating machines cannot be kept: their NodeRequest or Node is being deleted, or the request has failed.
	Terminating
	Planned
)

// Node is a group's machine at any stage, or a Node that belongs to no group.
type Node struct {
	*scheduling.Node
	Stage   Stage
	Group   *Group
	Price   float64
	Object  *corev1.Node
	Request *v1alpha1.NodeRequest
	csi     *storagev1.CSINode
	// published holds the node's complete pools of devices.
	published []*resourcev1.ResourceSlice
	// Offering is what an existing machine was launched from, as far as that is known.
	Offering offering.Offering
	Marks    plan.Marks
	// Drift, if set, says why the node no longer matches its group.
	Drift string
	// StaleNode names an older Node with the same provider ID, left behind when the machine registered again.
	StaleNode string
	// Disrupted means that this plan drains the node, now or after a waiting period.
	Disrupted bool
	// Orphan means that the node has a group's label but no NodeRequest.
	Orphan bool
	// nodePods sums the node's static pods and other per-node pods that no DaemonSet accounts for.
	nodePods v1alpha1.NodePods
	// AwaitsLabels means that the node is new, and is simulated with labels that it has yet to gain.
	AwaitsLabels bool
	// Reservations are the last plan's. expectsMoves means that one for evicted pods is unfilled.
	Reservations []placement.Reservation
	expectsMoves bool
	// Postponed means that the node's command must still wait, so it is not drained or launched yet.
	Postponed bool
	// Paused means that whatever the plan decides for the node is only reported.
	Paused bool

	// The remaining fields are for planned nodes only.
	Option   *LaunchOption
	Replaces []string
}

// findNodes pairs NodeRequests with Nodes. A Node with a group's label belongs to that group even without a NodeRequest.
func (s *Simulation) findNodes() {
	objects, sharing := map[*corev1.Node]*Node{}, map[string][]*corev1.Node{}
	for i := range s.Snapshot.Nodes {
		object := &s.Snapshot.Nodes[i]
		n := &Node{Object: object, Group: s.GroupByName[object.Labels[v1alpha1.LabelNodeGroup]], Marks: plan.MarksOf(object), published: s.published[object.Name]}
		s.Nodes, objects[object] = append(s.Nodes, n), n
		// A file may hold a Node with no name. Don't let pending pods, whose nodeName is also empty, match it.
		if object.Name != "" {
			s.ByName[object.Name] = n
		}
		if id := offering.NormalizeProviderID(object.Spec.ProviderID); id != "" {
			sharing[id] = append(sharing[id], object)
		}
	}
	byProviderID := make(map[string]*Node, len(sharing))
	for id, nodes := range sharing {
		live, stale := nodestate.LiveNode(nodes)
		byProviderID[id] = objects[live]
		for _, object := range stale {
			objects[live].StaleNode, objects[object].Group, objects[object].Stage = object.Name, nil, Terminating
		}
	}
	for i := range s.Snapshot.CSINodes {
		if n := s.ByName[s.Snapshot.CSINodes[i].Name]; n != nil {
			n.csi = &s.Snapshot.CSINodes[i]
		}
	}
	for i := range s.Snapshot.Requests {
		request := &s.Snapshot.Requests[i]
		g := s.GroupByName[request.Spec.Group]
		if g == nil || request.Status.Phase == v1alpha1.PhaseFailed {
			continue
		}
		n := byProviderID[nodestate.ProviderID(request)]
		if n == nil {
			n = &Node{}
			//chaos:guard a booting machine counts as capacity
			s.Nodes = append(s.Nodes, n)
		}
		n.Request, n.Group = request, g
	}
	slices.SortFunc(s.Nodes, func(a, b *Node) int { return cmp.Compare(a.MachineName(), b.MachineName()) })
	for _, n := range s.Nodes {
		if n.Request != nil {
			s.ByRequest[n.Request.Name] = n
		}
		if n.Group != nil {
			n.Marks = n.Marks.AsOf(s.Now, nodestate.DrainTimeout(n.Group.NodeGroup))
			n.Offering, n.Paused = n.pricedIfReserved(n.findOffering()), n.Group.Spec.Paused
			n.Price = n.Offering.PricePerHour
			s.Plan.CostPerHour.Before += n.Price
		}
		n.Stage = max(n.Stage, s.stageOf(n))
		if n.Group != nil {
			n.Group.Nodes = append(n.Group.Nodes, n)
			if n.Stage != Terminating {
				n.Group.PlannedSize++
			}
		}
	}
}

// MachineName is the Node's name, or the NodeRequest's until a Node registers.
func (n *Node) MachineName() string {
	if n.Object != nil {
		return n.Object.Name
	}
	return n.Request.Name
}

func (n *Node) findOffering() offering.Offering {
	offerings := n.Group.Offerings
	if n.Request != nil {
		key := offering.KeyOf(n.Request)
		key.Zone = cmp.Or(n.Request.Annotations[v1alpha1.AnnotationLaunchedIn], key.Zone)
		found, listed := offering.Find(offerings, key)
		if !listed {
			found = offering.Offering{Key: key, Region: offering.RegionOf(n.Request.Spec.Zone), PricePerHour: n.Request.Spec.PricePerHour.Amount()}
			found.Labels, found.Taints = n.Request.Spec.Labels, n.Request.Spec.Taints
			// The NodeRequest of an adopted machine, or one from an earlier release, doesn't record whether its price was an
			// estimate.
			found.PriceEstimated = n.Request.Spec.PriceEstimated || slices.ContainsFunc(offerings, func(o offering.Offering) bool { return o.PriceEstimated })
		}
		if len(n.Request.Spec.Allocatable) > 0 {
			found.Allocatable = n.Request.Spec.Allocatable
		}
		return found.WithChosenLabel(n.Group.NodeGroup, n.Request.Spec.Labels)
	}
	found, _ := offering.OfNode(offerings, n.Object)
	return found
}

// simulatedNode returns the Node as the scheduler will see it once it has started, without Podtide's own cordon.
func (s *Simulation) simulatedNode(n *Node) *corev1.Node {
	if n.Object == nil {
		return n.Group.templateNode(n.Offering, n.MachineName())
	}
	simulated := &corev1.Node{Spec: n.Object.Spec}
	simulated.Name, simulated.Labels = n.Object.Name, n.Object.Labels
	simulated.Status.Allocatable = n.allocatable()
	if n.Group == nil {
		return simulated
	}
	simulated.Spec.Unschedulable = n.CordonedByOthers()
	simulated.Spec.Taints = slices.DeleteFunc(slices.Clone(simulated.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	simulated.Labels = make(map[string]string, len(n.Object.Labels)+2)
	if n.Stage == Starting {
		future := n.Group.templateNode(n.Offering, n.MachineName())
		maps.Copy(simulated.Labels, future.Labels)
		simulated.Spec.Taints = future.Spec.Taints
		for name, expected := range future.Status.Allocatable {
			if present := simulated.Status.Allocatable[name]; present.IsZero() {
				simulated.Status.Allocatable[name] = expected
			}
		}
	}
	maps.Copy(simulated.Labels, n.Object.Labels)
	offering.AddDriverZones(simulated.Labels)
	s.assumeLateLabels(n, simulated)
	return simulated
}

// allocatable returns a copy of the real node's allocatable, with its CSI drivers' attach limits.
func (n *Node) allocatable() corev1.ResourceList {
	allocatable := make(corev1.ResourceList, len(n.Object.Status.Allocatable)+1)
	maps.Copy(allocatable, n.Object.Status.Allocatable)
	if n.csi != nil {
		for _, driver := range n.csi.Spec.Drivers {
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				allocatable[scheduling.AttachLimit(driver.Name)] = *resource.NewQuantity(int64(*driver.Allocatable.Count), resource.DecimalSI)
			}
		}
	}
	return allocatable
}

// CordonedByOthers reports whether the node has a cordon that Podtide did not set.
func (n *Node) CordonedByOthers() bool {
	return n.Object.Spec.Unschedulable && n.Object.Annotations[v1alpha1.AnnotationCordoned] == ""
}

// AcceptsPods reports whether the plan may place pods on the node.
func (n *Node) AcceptsPods() bool {
	return n.Stage != Unready && n.Stage != Terminating && !n.Disrupted && !n.Marks.Draining()
}

// PlannedPods returns the pods that this plan puts on the node.
func (n *Node) PlannedPods() []*scheduling.Pod {
	return lists.Filter(n.Pods, func(pod *scheduling.Pod) bool {
		return !n.Runs(pod) && !podutil.IsOwnedByDaemonSet(pod.Pod)
	})
}

// ReschedulablePods returns the pods that really run on the node and would need another node if it were removed.
func (n *Node) ReschedulablePods() []*scheduling.Pod {
	return lists.Filter(n.Pods, func(pod *scheduling.Pod) bool {
		return n.Runs(pod) && !podutil.IsOwnedByNode(pod.Pod) && (pod.DeletionTimestamp == nil || n.awaitsRecreation(pod.Pod))
	})
}

// awaitsRecreation reports whether an evicted pod has yet to be recreated. A StatefulSet waits until the old pod is gone.
func (n *Node) awaitsRecreation(pod *corev1.Pod) bool {
	return n.Marks.Draining() && n.Marks.For != plan.CodeEmpty && OwnerOf(pod).Kind == "StatefulSet"
}

// Runs reports whether the pod is really on the node, and not just planned for it.
func (n *Node) Runs(pod *scheduling.Pod) bool {
	return n.Object != nil && pod.Spec.NodeName == n.Object.Name
}
