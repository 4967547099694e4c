package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

type stage int

const (
	ready stage = iota
	// starting machines count as the nodes that they will become, so that nothing is launched twice.
	starting
	unready
	// terminating machines cannot be kept: their NodeRequest or Node is being deleted, or the request has failed.
	terminating
	planned
)

// node is a group's machine at any stage, or a Node that belongs to no group.
type node struct {
	*scheduling.Node
	stage   stage
	group   *group
	price   float64
	object  *corev1.Node
	request *v1alpha1.NodeRequest
	csi     *storagev1.CSINode
	// offering is what an existing machine was launched from, as far as that is known.
	offering offering.Offering
	marks    plan.Marks
	// staleNode names an older Node with the same provider ID, left behind when the machine registered again.
	staleNode string
	// disrupted means that this plan drains the node, now or after a waiting period.
	disrupted bool
	// orphan means that the node has a group's label but no NodeRequest.
	orphan bool
	// nodePods sums the node's static pods and other per-node pods that no DaemonSet accounts for.
	nodePods v1alpha1.NodePods
	// awaitsLabels means that the node is new, and is simulated with labels that it has yet to gain.
	awaitsLabels bool
	// reservations are the last plan's. expectsMoves means that one for evicted pods is unfilled.
	reservations []placement.Reservation
	expectsMoves bool
	// postponed means that the node's command must still wait, so it is not drained or launched yet.
	postponed bool

	// The remaining fields are for planned nodes only.
	option   *launchOption
	replaces []string
	paused   bool
}

// findNodes pairs NodeRequests with Nodes. A Node with a group's label belongs to that group even without a NodeRequest.
func (s *simulation) findNodes() {
	groups := map[string]*group{}
	for _, g := range s.groups {
		groups[g.Name] = g
	}
	objects, sharing := map[*corev1.Node]*node{}, map[string][]*corev1.Node{}
	for i := range s.snapshot.Nodes {
		object := &s.snapshot.Nodes[i]
		n := &node{object: object, group: groups[object.Labels[v1alpha1.LabelNodeGroup]], marks: plan.MarksOf(object)}
		s.nodes, objects[object] = append(s.nodes, n), n
		// A file may hold a Node with no name. Don't let pending pods, whose nodeName is also empty, match it.
		if object.Name != "" {
			s.byName[object.Name] = n
		}
		if id := offering.NormalizeProviderID(object.Spec.ProviderID); id != "" {
			sharing[id] = append(sharing[id], object)
		}
	}
	byProviderID := make(map[string]*node, len(sharing))
	for id, nodes := range sharing {
		live, stale := LiveNode(nodes)
		byProviderID[id] = objects[live]
		for _, object := range stale {
			objects[live].staleNode, objects[object].group, objects[object].stage = object.Name, nil, terminating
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
			n.offering = n.findOffering()
			n.price = n.offering.PricePerHour
			s.plan.CostPerHour.Before += n.price
		}
		n.stage = max(n.stage, s.stageOf(n))
		if n.group != nil {
			n.group.nodes = append(n.group.nodes, n)
			if n.stage != terminating {
				n.group.plannedSize++
			}
		}
	}
}

// ProviderID returns the id of a request's machine, or "" if there is none yet.
func ProviderID(request *v1alpha1.NodeRequest) string {
	return offering.NormalizeProviderID(cmp.Or(request.Status.ProviderID, request.Spec.AdoptedProviderID, request.Annotations[v1alpha1.AnnotationProviderID]))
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
		found, listed := offering.Find(offerings, key)
		if !listed {
			found = offering.Offering{Key: key, Region: offering.RegionOf(n.request.Spec.Zone), PricePerHour: n.request.Spec.PricePerHour.Amount()}
			found.Labels, found.Taints = n.request.Spec.Labels, n.request.Spec.Taints
			// The NodeRequest of an adopted machine, or one from an earlier release, doesn't record whether its price was an
			// estimate.
			found.PriceEstimated = n.request.Spec.PriceEstimated || slices.ContainsFunc(offerings, func(o offering.Offering) bool { return o.PriceEstimated })
		}
		if len(n.request.Spec.Allocatable) > 0 {
			found.Allocatable = n.request.Spec.Allocatable
		}
		return found
	}
	found, _ := offering.OfNode(offerings, n.object)
	return found
}

func (s *simulation) stageOf(n *node) stage {
	if n.request != nil && (n.request.DeletionTimestamp != nil || n.request.Status.Failure != nil) {
		return terminating
	}
	if n.object != nil && n.object.DeletionTimestamp != nil {
		return terminating
	}
	if s.mayBeStarting(n) && (n.object == nil || WaitingFor(n.group.NodeGroup, n.request, n.object, n.offering.Allocatable) != "") {
		return starting
	}
	// A Node can be Ready before the controller has labelled it. Until then it counts as starting, or the pods that select
	// those labels would get a second machine.
	if n.request != nil && ProviderID(n.request) != "" && n.request.Spec.AdoptedProviderID == "" && s.mayBeStarting(n) && n.object.Labels[v1alpha1.LabelNodeGroup] == "" {
		return starting
	}
	if n.request != nil && !s.snapshot.FromFiles && s.isStartingAgain(n) {
		return starting
	}
	if n.object == nil || !IsReady(n.object) {
		return unready
	}
	return ready
}

// isStartingAgain reports whether a machine that has started will soon take pods again, so that they need no other.
// Its Node may have yet to reach the cache, may have registered again, or may have just recovered.
func (s *simulation) isStartingAgain(n *node) bool {
	if n.object == nil {
		// Kubernetes itself waits longer than this before it deletes the pods of a missing Node.
		const registerAgainTimeout = 10 * time.Second
		condition := meta.FindStatusCondition(n.request.Status.Conditions, v1alpha1.ConditionReady)
		if condition == nil || condition.Status == metav1.ConditionTrue {
			return condition != nil
		}
		s.requeueAt(condition.LastTransitionTime.Add(registerAgainTimeout))
		return s.now.Sub(condition.LastTransitionTime.Time).Abs() < registerAgainTimeout
	}
	hasTaint := func(keys ...string) bool {
		return slices.ContainsFunc(n.object.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(keys, t.Key) })
	}
	created := n.object.CreationTimestamp.Time
	isNew := s.now.Sub(created) < BootTimeout(n.group.NodeGroup)
	switch {
	case hasTaint(v1alpha1.TaintUnregistered):
		return true
	case IsReady(n.object):
		// Kubernetes removes these two taints a moment after the node becomes Ready.
		return hasTaint(corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable) || isNew && WaitingFor(n.group.NodeGroup, nil, n.object, n.offering.Allocatable) != ""
	}
	// A kubelet registers its Node as not Ready, and the condition keeps that time until the node is first Ready.
	const clockSkew = 5 * time.Second
	return isNew && !isUnreachable(n.object) && readyCondition(n.object).LastTransitionTime.Sub(created) < clockSkew
}

func (s *simulation) mayBeStarting(n *node) bool {
	switch {
	case n.group == nil:
		return false
	case n.request != nil:
		return n.request.Status.Phase != v1alpha1.PhaseReady
	case n.object.CreationTimestamp.IsZero():
		// A Node from a hand-written file has no age, so one that is not Ready is taken to have failed.
		return IsReady(n.object)
	}
	return s.now.Sub(n.object.CreationTimestamp.Time) < BootTimeout(n.group.NodeGroup)
}

// simulatedNode returns the Node as the scheduler will see it once it has started, without Podtide's own cordon.
func (s *simulation) simulatedNode(n *node) *corev1.Node {
	if n.object == nil {
		return n.group.templateNode(n.offering, n.name())
	}
	simulated := &corev1.Node{Spec: n.object.Spec}
	simulated.Name, simulated.Labels = n.object.Name, n.object.Labels
	simulated.Status.Allocatable = n.allocatable()
	if n.group == nil {
		return simulated
	}
	simulated.Spec.Unschedulable = n.cordonedByOthers()
	simulated.Spec.Taints = slices.DeleteFunc(slices.Clone(simulated.Spec.Taints), func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable })
	simulated.Labels = make(map[string]string, len(n.object.Labels)+2)
	if n.stage == starting {
		future := n.group.templateNode(n.offering, n.name())
		maps.Copy(simulated.Labels, future.Labels)
		simulated.Spec.Taints = future.Spec.Taints
		for name, expected := range future.Status.Allocatable {
			if present := simulated.Status.Allocatable[name]; present.IsZero() {
				simulated.Status.Allocatable[name] = expected
			}
		}
	}
	maps.Copy(simulated.Labels, n.object.Labels)
	offering.AddDriverZones(simulated.Labels)
	s.assumeLateLabels(n, simulated)
	return simulated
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

// acceptsPods reports whether the plan may place pods on the node.
func (n *node) acceptsPods() bool {
	return n.stage != unready && n.stage != terminating && !n.disrupted && !n.marks.Draining()
}

// plannedPods returns the pods that this plan puts on the node.
func (n *node) plannedPods() []*scheduling.Pod {
	var pods []*scheduling.Pod
	for _, pod := range n.Pods {
		if !n.runs(pod) && !podutil.IsOwnedByDaemonSet(pod.Pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// reschedulablePods returns the pods that really run on the node and would need another node if it were removed.
func (n *node) reschedulablePods() []*scheduling.Pod {
	var pods []*scheduling.Pod
	for _, pod := range n.Pods {
		if n.runs(pod) && !podutil.IsOwnedByNode(pod.Pod) && (pod.DeletionTimestamp == nil || n.awaitsRecreation(pod.Pod)) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// awaitsRecreation reports whether an evicted pod has yet to be recreated. A StatefulSet waits until the old pod is gone.
func (n *node) awaitsRecreation(pod *corev1.Pod) bool {
	return n.marks.Draining() && n.marks.For != plan.CodeEmpty && ownerOf(pod).kind == "StatefulSet"
}

func (n *node) runs(pod *scheduling.Pod) bool {
	return n.object != nil && pod.Spec.NodeName == n.object.Name
}
