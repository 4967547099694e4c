// Package scheduling holds the filters of a stock kube-scheduler, so that the planner can ask whether a pod
// would be bound to a node, real or future, and be told why not. It never reads a cluster or a clock,
// and it never changes the objects it is given.
package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// Objects are what the filters read besides pods and nodes.
type Objects struct {
	Namespaces     []corev1.Namespace
	Claims         []corev1.PersistentVolumeClaim
	Volumes        []corev1.PersistentVolume
	StorageClasses []storagev1.StorageClass
	CSIDrivers     []storagev1.CSIDriver
}

// Reason says why something is so: a stable code for programs and a sentence for people.
type Reason struct {
	Message string `json:"reason"`
	Code    string `json:"code"`
}

// Cluster is a scratch copy of a cluster in which pods can be bound, and the binding taken back.
type Cluster struct {
	dimensions dimensions
	storage    storage
	topology   topology
	needs      map[string]*Needs
	footprints map[string]*Footprint
	shared     map[attachment]sharedVolume
	looks      int
	undo       []func()
}

// Pod is a pod with its scheduling rules compiled. Pods alike in a respect share that part,
// so the pointers can be compared.
type Pod struct {
	*corev1.Pod
	Shape
	// Blocked, if set, says why no node can be chosen for the pod.
	Blocked *Reason
	// Successor, if set, is the shape that the pod takes once it is unbound, since its controller would create another.
	Successor *Shape

	node *Node
}

// PlacedOn returns the node that the pod was last bound to.
func (p *Pod) PlacedOn() *Node { return p.node }

// Shape is all that the filters know of a pod.
type Shape struct {
	Footprint *Footprint
	Needs     *Needs
	Ties      *Ties
}

// Key returns namespace/name.
func (p *Pod) Key() string { return p.Namespace + "/" + p.Name }

// NewCluster compiles every pod that will ever be bound in the cluster, and returns them in the same order.
func NewCluster(objects Objects, pods []*corev1.Pod) (*Cluster, []*Pod) {
	c := &Cluster{
		dimensions: newDimensions(),
		storage:    newStorage(objects),
		topology:   newTopology(objects.Namespaces, pods),
		needs:      map[string]*Needs{},
		footprints: map[string]*Footprint{},
		shared:     map[attachment]sharedVolume{},
	}
	block := make([]Pod, len(pods))
	compiled := make([]*Pod, len(pods))
	var key keyBuffer
	volumesOf := c.volumeNeedsOf(pods)
	var footprint *Footprint
	var attached bool
	for i, pod := range pods {
		volumes := volumesOf[i]
		if i == 0 || attached || len(volumes.attachments) > 0 || !sharesRequests(pod, pods[i-1]) {
			footprint = c.footprintOf(pod, volumes.attachments, &key)
		}
		attached = len(volumes.attachments) > 0
		needs := c.needsOf(pod, volumes.places, &key)
		block[i] = Pod{
			Pod:     pod,
			Shape:   Shape{Footprint: footprint, Needs: needs, Ties: c.topology.tiesOf(pod, needs, volumes.exclusive, &key)},
			Blocked: volumes.blocked,
		}
		if reason := unmodelled(pod); reason != nil {
			block[i].Blocked = reason
		}
		compiled[i] = &block[i]
	}
	for _, footprint := range c.footprints {
		footprint.Requests = c.dimensions.widen(footprint.Requests)
	}
	c.topology.link()
	return c, compiled
}

func unmodelled(pod *corev1.Pod) *Reason {
	switch {
	case len(pod.Spec.ResourceClaims) > 0:
		return &Reason{Code: "not-modelled", Message: "uses dynamic resource allocation (spec.resourceClaims), which Podtide does not model"}
	case pod.Spec.SchedulingGroup != nil:
		return &Reason{Code: "not-modelled", Message: "is scheduled as one of a gang (spec.schedulingGroup), which Podtide does not model"}
	}
	return nil
}

// Fits reports whether the scheduler would bind the pod to the node as things stand.
func (c *Cluster) Fits(pod *Pod, node *Node) bool {
	return node.Free.Holds(pod.Footprint.Beside(node.Pods)) && pod.Needs.MetBy(node) && c.TiesAllow(pod, node)
}

// Refusal says why the pod does not fit on the node, or returns nil if it does.
func (c *Cluster) Refusal(pod *Pod, node *Node) *Reason {
	if reason := c.unmetNeed(pod, node); reason != nil {
		return reason
	}
	if reason := c.shortage(pod, node); reason != nil {
		return reason
	}
	return c.topology.broken(pod.Ties, node, nodeRules|siteRules)
}

// Add makes a node, with the pods already on it, part of the cluster.
func (c *Cluster) Add(node *Node) {
	c.setPresent(node, 1)
	c.undo = append(c.undo, func() { c.setPresent(node, -1) })
}

// Remove takes a node and its pods out of the cluster.
func (c *Cluster) Remove(node *Node) {
	c.setPresent(node, -1)
	c.undo = append(c.undo, func() { c.setPresent(node, 1) })
}

func (c *Cluster) setPresent(node *Node, delta int) {
	node.present = delta > 0
	c.topology.countNode(node, delta)
	for _, pod := range node.Pods {
		pod.Ties.count(node, delta)
	}
}

// Bind puts a pod on a node without asking whether it fits.
func (c *Cluster) Bind(pod *Pod, node *Node) {
	before := pod.node
	node.insert(pod, len(node.Pods))
	c.undo = append(c.undo, func() {
		node.delete(len(node.Pods) - 1)
		pod.node = before
	})
}

// Unbind takes a pod off the node that it is on.
func (c *Cluster) Unbind(pod *Pod, node *Node) {
	at := slices.Index(node.Pods, pod)
	node.delete(at)
	c.undo = append(c.undo, func() { node.insert(pod, at) })
	if pod.Successor != nil {
		before := pod.Shape
		pod.Shape = *pod.Successor
		c.undo = append(c.undo, func() { pod.Shape = before })
	}
}

// Mark is a moment that the cluster can be taken back to.
type Mark int

// Mark returns the present moment.
func (c *Cluster) Mark() Mark { return Mark(len(c.undo)) }

// OnRollback lets a caller keep its own state in step with the cluster's.
func (c *Cluster) OnRollback(undo func()) { c.undo = append(c.undo, undo) }

// Rollback takes back every change since the mark.
func (c *Cluster) Rollback(mark Mark) {
	for _, undo := range slices.Backward(c.undo[mark:]) {
		undo()
	}
	c.undo = c.undo[:mark]
}
