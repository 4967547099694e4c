package planner

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

type stage int

const (
	ready stage = iota
	// starting machines count as the nodes that they will become, so nothing is launched twice.
	starting
	unready
	// leaving machines are past recall: their request is deleted or has failed.
	leaving
	planned
)

// node is a machine at any stage, or a node that is no group's.
type node struct {
	*scheduling.Node
	stage   stage
	group   *group
	price   float64
	object  *corev1.Node
	request *v1alpha1.NodeRequest
	csi     *storagev1.CSINode
	// bought is the offering that an existing machine came from, as far as that is known.
	bought offering.Offering
	marks  plan.Marks
	// twin names another Node with the same provider id, which the machine has left behind.
	twin string
	// going says that this plan empties the node, or would if it were time.
	going bool
	// orphan says that it has a group's label and no request.
	orphan bool
	// nodePods sums up its per-node pods that no DaemonSet accounts for.
	nodePods v1alpha1.NodePods
	// awaitsLabels says that it is new, and is planned with labels that it has yet to gain.
	awaitsLabels bool

	// The rest describes a planned node.
	offer     *offer
	replaces  []string
	postponed bool
	paused    bool
}

// findNodes pairs requests with nodes. A node with a group's label and no request is the group's too.
func (s *state) findNodes() {
	groups := map[string]*group{}
	for _, g := range s.groups {
		groups[g.Name] = g
	}
	objects, sharing := map[*corev1.Node]*node{}, map[string][]*corev1.Node{}
	for i := range s.snapshot.Nodes {
		object := &s.snapshot.Nodes[i]
		n := &node{object: object, group: groups[object.Labels[v1alpha1.LabelNodeGroup]], marks: plan.MarksOf(object)}
		s.nodes, objects[object] = append(s.nodes, n), n
		// A pod with no node must never be taken to be on a node that a file left unnamed.
		if object.Name != "" {
			s.byName[object.Name] = n
		}
		if id := offering.MachineID(object.Spec.ProviderID); id != "" {
			sharing[id] = append(sharing[id], object)
		}
	}
	byProviderID := make(map[string]*node, len(sharing))
	for id, nodes := range sharing {
		live, stale := NodeOfMachine(nodes)
		byProviderID[id] = objects[live]
		for _, object := range stale {
			objects[live].twin, objects[object].group, objects[object].stage = object.Name, nil, leaving
		}
	}
	for i := range s.snapshot.CSINodes {
		if n := s.byName[s.snapshot.CSINodes[i].Name]; n != nil {
			n.csi = &s.snapshot.CSINodes[i]
		}
	}
	for i := range s.snapshot.Requests {
		request := &s.snapshot.Requests[i]
		g := groups[request.Spec.Group]
		if g == nil || request.Status.Phase == v1alpha1.PhaseFailed {
			continue
		}
		n := byProviderID[ProviderID(request)]
		if n == nil {
			n = &node{}
			//chaos:guard a booting machine counts as capacity
			s.nodes = append(s.nodes, n)
		}
		n.request, n.group = request, g
	}
	slices.SortFunc(s.nodes, func(a, b *node) int { return cmp.Compare(a.name(), b.name()) })
	for _, n := range s.nodes {
		if n.group != nil {
			n.marks = n.marks.AsOf(s.now, DrainTimeout(n.group.NodeGroup))
			n.bought = n.findOffering()
			n.price = n.bought.PricePerHour
			s.plan.CostPerHour.Before += n.price
		}
		n.stage = max(n.stage, s.stageOf(n))
		if n.group != nil {
			n.group.nodes = append(n.group.nodes, n)
			if n.stage != leaving {
				n.group.staying++
			}
		}
	}
}

// ProviderID returns the id of a request's machine, or "" if there is none yet.
func ProviderID(request *v1alpha1.NodeRequest) string {
	return offering.MachineID(cmp.Or(request.Status.ProviderID, request.Spec.AdoptedProviderID, request.Annotations[v1alpha1.AnnotationProviderID]))
}

func (n *node) name() string {
	if n.object != nil {
		return n.object.Name
	}
	return n.request.Name
}

func (n *node) findOffering() offering.Offering {
	offerings := n.group.Offerings
	if n.request != nil {
		key := offering.KeyOf(n.request)
		key.Zone = cmp.Or(n.request.Annotations[v1alpha1.AnnotationLaunchedIn], key.Zone)
		bought, listed := offering.Find(offerings, key)
		if !listed {
			bought = offering.Offering{Key: key, Region: offering.RegionOf(n.request.Spec.Zone), PricePerHour: n.request.Spec.PricePerHour.Amount()}
			bought.Labels, bought.Taints = n.request.Spec.Labels, n.request.Spec.Taints
			// An adopted machine's request, or an earlier release's, does not say where its price came from.
			bought.PriceEstimated = n.request.Spec.PriceEstimated || slices.ContainsFunc(offerings, func(o offering.Offering) bool { return o.PriceEstimated })
		}
		if len(n.request.Spec.Allocatable) > 0 {
			bought.Allocatable = n.request.Spec.Allocatable
		}
		return bought
	}
	bought, _ := offering.OfNode(offerings, n.object)
	return bought
}

func (s *state) stageOf(n *node) stage {
	if n.request != nil && (n.request.DeletionTimestamp != nil || n.request.Status.Failure != nil) {
		return leaving
	}
	if n.object != nil && n.object.DeletionTimestamp != nil {
		return leaving
	}
	if s.mayBeStarting(n) && (n.object == nil || Awaited(n.group.NodeGroup, n.request, n.object, n.bought.Allocatable) != "") {
		return starting
	}
	// A node may be up before its request has claimed and labelled it. Taken as it looks, it would be bought again.
	if n.request != nil && ProviderID(n.request) != "" && n.request.Spec.AdoptedProviderID == "" && s.mayBeStarting(n) && n.object.Labels[v1alpha1.LabelNodeGroup] == "" {
		return starting
	}
	if n.request != nil && !s.snapshot.FromFiles && isAboutToShow(n) {
		return starting
	}
	if n.object == nil || !IsReady(n.object) {
		return unready
	}
	return ready
}

// isAboutToShow is true of a started machine whose Node has yet to reach the cache, or to be labelled and tainted again.
func isAboutToShow(n *node) bool {
	if n.object == nil {
		return meta.IsStatusConditionTrue(n.request.Status.Conditions, v1alpha1.ConditionReady)
	}
	return slices.ContainsFunc(n.object.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.TaintUnregistered })
}

func (s *state) mayBeStarting(n *node) bool {
	switch {
	case n.group == nil:
		return false
	case n.request != nil:
		return n.request.Status.Phase != v1alpha1.PhaseReady
	case n.object.CreationTimestamp.IsZero():
		// Written by hand, so its age is unknown. Only a node that is Ready can be told from one that has failed.
		return IsReady(n.object)
	}
	return s.now.Sub(n.object.CreationTimestamp.Time) < BootTimeout(n.group.NodeGroup)
}

// expectedLook returns the node as the scheduler will see it once it has started, and as if Podtide had not marked it.
func (s *state) expectedLook(n *node) *corev1.Node {
	if n.object == nil {
		return n.group.futureNode(n.bought, n.name())
	}
	look := &corev1.Node{Spec: n.object.Spec}
	look.Name, look.Labels = n.object.Name, n.object.Labels
	look.Status.Allocatable = n.allocatable()
	if n.group == nil {
		return look
	}
	look.Spec.Unschedulable = n.cordonedByOthers()
	look.Spec.Taints = slices.DeleteFunc(slices.Clone(look.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	look.Labels = make(map[string]string, len(n.object.Labels)+2)
	if n.stage == starting {
		future := n.group.futureNode(n.bought, n.name())
		maps.Copy(look.Labels, future.Labels)
		look.Spec.Taints = future.Spec.Taints
		for name, expected := range future.Status.Allocatable {
			if present := look.Status.Allocatable[name]; present.IsZero() {
				look.Status.Allocatable[name] = expected
			}
		}
	}
	maps.Copy(look.Labels, n.object.Labels)
	offering.AddDriverZones(look.Labels)
	s.awaitLabels(n, look)
	return look
}

// allocatable returns a copy of the real node's allocatable, with its CSI drivers' attach limits.
func (n *node) allocatable() corev1.ResourceList {
	allocatable := make(corev1.ResourceList, len(n.object.Status.Allocatable)+1)
	maps.Copy(allocatable, n.object.Status.Allocatable)
	if n.csi != nil {
		for _, driver := range n.csi.Spec.Drivers {
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				allocatable[scheduling.AttachLimit(driver.Name)] = *resource.NewQuantity(int64(*driver.Allocatable.Count), resource.DecimalSI)
			}
		}
	}
	return allocatable
}

func (n *node) cordonedByOthers() bool {
	return n.object.Spec.Unschedulable && n.object.Annotations[v1alpha1.AnnotationCordoned] == ""
}

// takesPods reports whether the plan may count on room on the node.
func (n *node) takesPods() bool {
	return n.stage != unready && n.stage != leaving && !n.going && !n.marks.Draining()
}

// incoming returns the pods that this plan puts on the node.
func (n *node) incoming() []*scheduling.Pod {
	var pods []*scheduling.Pod
	for _, pod := range n.Pods {
		if !n.runs(pod) && !podutil.IsOwnedByDaemonSet(pod.Pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// residents returns the pods that are really on the node and would have to go elsewhere without it.
func (n *node) residents() []*scheduling.Pod {
	var pods []*scheduling.Pod
	for _, pod := range n.Pods {
		if n.runs(pod) && !podutil.IsOwnedByNode(pod.Pod) && (pod.DeletionTimestamp == nil || n.willRecreate(pod.Pod)) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// willRecreate reports whether an evicted pod's successor is still to come. A StatefulSet's comes only once it has ended.
func (n *node) willRecreate(pod *corev1.Pod) bool {
	return n.marks.Draining() && n.marks.For != plan.CodeEmpty && ownerOf(pod).kind == "StatefulSet"
}

func (n *node) runs(pod *scheduling.Pod) bool {
	return n.object != nil && pod.Spec.NodeName == n.object.Name
}
