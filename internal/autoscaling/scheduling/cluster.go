// Package scheduling simulates the filters of a stock kube-scheduler: it says whether a pod fits on an existing or planned
// node, and if not, why. It never reads a cluster or a clock, and never modifies the objects it is given.
//
// The scheduler's plugins are in these files:
//
//	NodeAffinity, TaintToleration, NodeUnschedulable  node_constraints.go
//	NodeResourcesFit                                  node_resources_fit.go
//	NodePorts                                         node_ports.go
//	InterPodAffinity                                  inter_pod_affinity.go
//	PodTopologySpread                                 pod_topology_spread.go
//	VolumeBinding, VolumeRestrictions                 volume_binding.go
//	VolumeZone                                        volume_zone.go
//	NodeVolumeLimits                                  node_volume_limits.go
//	DynamicResources                                  dynamic_resources.go
package scheduling

import (
	"cmp"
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
	Devices        DeviceObjects
}

// Reason explains a decision, with a stable code for programs and a sentence for people.
type Reason struct {
	Message string `json:"reason"`
	Code    string `json:"code"`
}

// Cluster is a simulated cluster. Pods can be bound in it, and changes rolled back to a checkpoint.
type Cluster struct {
	dimensions      dimensions
	storage         storage
	devices         *devices
	topology        topology
	nodeConstraints map[string]*NodeConstraints
	podResources    map[string]*PodResources
	shared          map[attachment]sharedVolume
	templates       int
	undo            []func()
}

// Pod is a pod with its scheduling constraints compiled.
type Pod struct {
	*corev1.Pod
	EquivalenceClass
	// Blocked, if set, says why the pod fits on no node at all, as when one of its claims is missing.
	Blocked *Reason
	// Recreated, if set, is the class of the pod that its controller would create after an eviction. Unbind switches the pod to
	// it.
	Recreated *EquivalenceClass
	// Demand is for the caller to set. No filter reads it.
	Demand Demand

	node *Node
}

// PlacedOn returns the node that the pod was last bound to.
func (p *Pod) PlacedOn() *Node { return p.node }

// EquivalenceClass is everything that the filters read from a pod. Pods with an equal part share one pointer to it, so classes
// can be compared and used as map keys.
type EquivalenceClass struct {
	Resources       *PodResources
	NodeConstraints *NodeConstraints
	InterPod        *InterPodConstraints
}

// Key returns namespace/name.
func (p *Pod) Key() string { return p.Namespace + "/" + p.Name }

// NewCluster compiles the pods and returns them in the same order. Only these pods can be bound in the cluster.
func NewCluster(objects Objects, pods []*corev1.Pod) (*Cluster, []*Pod) {
	c := &Cluster{
		dimensions:      newDimensions(),
		storage:         newStorage(objects),
		devices:         newDevices(objects.Devices, pods),
		topology:        newTopology(objects.Namespaces, pods),
		nodeConstraints: map[string]*NodeConstraints{},
		podResources:    map[string]*PodResources{},
		shared:          map[attachment]sharedVolume{},
	}
	block := make([]Pod, len(pods))
	compiled := make([]*Pod, len(pods))
	var key keyBuffer
	volumesOf := c.volumeConstraintsOf(pods)
	var resources *PodResources
	var hadOwnParts bool
	for i, pod := range pods {
		volumes := volumesOf[i]
		claims, claimsBlocked := c.devices.claimsOf(pod)
		hasOwnParts := len(volumes.attachments)+len(pod.Spec.ResourceClaims) > 0
		if i == 0 || hadOwnParts || hasOwnParts || !sameRequests(pod, pods[i-1]) {
			resources = c.podResourcesOf(pod, volumes.attachments, claims, &key)
		}
		hadOwnParts = hasOwnParts
		nodeConstraints := c.nodeConstraintsOf(pod, volumes.volumeAffinities, &key)
		block[i] = Pod{
			Pod:              pod,
			EquivalenceClass: EquivalenceClass{Resources: resources, NodeConstraints: nodeConstraints, InterPod: c.topology.constraintsOf(pod, nodeConstraints, volumes.exclusive, &key)},
			Blocked:          cmp.Or(claimsBlocked, volumes.blocked),
		}
		compiled[i] = &block[i]
	}
	for _, resources := range c.podResources {
		resources.Requests = c.dimensions.padded(resources.Requests)
	}
	c.topology.matchSelectors()
	return c, compiled
}

// Fits reports whether the scheduler would bind the pod to the node as things stand.
func (c *Cluster) Fits(pod *Pod, node *Node) bool {
	return node.Free.Fits(pod.Resources.RequestsWith(node.Pods)) && pod.NodeConstraints.Matches(node) && c.FitsInterPod(pod, node) && c.FitsDevices(pod, node)
}

// Filter says why the pod does not fit on the node, or returns nil if it does.
func (c *Cluster) Filter(pod *Pod, node *Node) *Reason {
	if reason := c.failedNodeConstraint(pod, node); reason != nil {
		return reason
	}
	if reason := c.insufficientResource(pod, node); reason != nil {
		return reason
	}
	if reason := c.topology.violation(pod.InterPod, node, nodeLevel|domainLevel); reason != nil {
		return reason
	}
	return c.unmetClaim(pod, node)
}

// Add makes a node, with the pods already on it, part of the cluster.
func (c *Cluster) Add(node *Node) {
	c.setInCluster(node, 1)
	c.undo = append(c.undo, func() { c.setInCluster(node, -1) })
}

// Remove takes a node and its pods out of the cluster.
func (c *Cluster) Remove(node *Node) {
	c.setInCluster(node, -1)
	c.undo = append(c.undo, func() { c.setInCluster(node, 1) })
}

func (c *Cluster) setInCluster(node *Node, delta int) {
	node.inCluster = delta > 0
	c.topology.countNode(node, delta)
	for _, pod := range node.Pods {
		pod.InterPod.count(node, delta)
	}
}

// Bind puts a pod on a node without checking that it fits.
func (c *Cluster) Bind(pod *Pod, node *Node) {
	before := pod.node
	node.insert(pod, len(node.Pods))
	c.undo = append(c.undo, func() {
		node.delete(len(node.Pods) - 1)
		pod.node = before
	})
	if pod.Resources.claims != nil {
		c.bindDevices(pod, node)
	}
}

// Unbind takes a pod off the node that it is on.
func (c *Cluster) Unbind(pod *Pod, node *Node) {
	at := slices.Index(node.Pods, pod)
	node.delete(at)
	c.undo = append(c.undo, func() { node.insert(pod, at) })
	if pod.Resources.claims != nil {
		c.releaseDevices(pod, node)
	}
	if pod.Recreated != nil {
		SetUndoable(c, &pod.EquivalenceClass, *pod.Recreated)
	}
}

// Checkpoint is a state that the cluster can be rolled back to.
type Checkpoint int

// Checkpoint returns a checkpoint of the current state.
func (c *Cluster) Checkpoint() Checkpoint { return Checkpoint(len(c.undo)) }

// OnRollback registers a function that undoes a change to the caller's own state.
func (c *Cluster) OnRollback(undo func()) { c.undo = append(c.undo, undo) }

// Rollback undoes every change since the checkpoint.
func (c *Cluster) Rollback(checkpoint Checkpoint) {
	for _, undo := range slices.Backward(c.undo[checkpoint:]) {
		undo()
	}
	c.undo = c.undo[:checkpoint]
}

// SetUndoable assigns a value, and restores the old one if the cluster is rolled back.
func SetUndoable[T any](c *Cluster, target *T, value T) {
	before := *target
	*target = value
	c.OnRollback(func() { *target = before })
}
