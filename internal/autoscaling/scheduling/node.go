package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Node is a real or a future node. Until it is added to the cluster it can be asked about, but it
// and its pods bear on no other node.
type Node struct {
	*corev1.Node
	Allocatable Resources
	Free        Resources
	Pods        []*Pod

	// look is shared by nodes with the same labels and taints, apart from their names.
	look    int
	domains []domain
	present bool
}

// NewNode compiles a node. A CSI driver's attach limit is read from the allocatable resource that AttachLimit names.
func (c *Cluster) NewNode(node *corev1.Node) *Node {
	allocatable := c.dimensions.allocatable(node.Status.Allocatable)
	c.looks++
	return &Node{
		Node:        node,
		Allocatable: allocatable,
		Free:        slices.Clone(allocatable),
		look:        c.looks - 1,
		domains:     c.topology.domainsOf(node),
	}
}

// Another returns a second node like the template, with the same pods and a host name of its own.
func (c *Cluster) Another(template *Node) *Node {
	node := *template
	node.Free = slices.Clone(template.Free)
	node.Pods = slices.Clone(template.Pods)
	node.domains = c.topology.withNewHost(template.domains)
	node.present = false
	return &node
}

// Reserve takes room on a node for pods that the cluster does not know. It cannot be rolled back.
func (c *Cluster) Reserve(node *Node, requests corev1.ResourceList) {
	for i, name := range c.dimensions.names {
		node.Free[i] -= amountOf(name, requests[name])
	}
}

// Usage is the requested share of the node's scarcest resource, leaving out the pod count.
func (n *Node) Usage() float64 {
	usage := 0.0
	for i, allocatable := range n.Allocatable {
		if i != podCount && allocatable > 0 {
			usage = max(usage, 1-float64(n.Free[i])/float64(allocatable))
		}
	}
	return usage
}

// FullnessWith is what the scheduler's resource scores rest on: the mean requested share of CPU and memory, with the pod.
func (n *Node) FullnessWith(pod *Pod) float64 {
	left := func(i int) float64 {
		return float64(n.Free[i]-pod.Footprint.Requests[i]) / float64(max(n.Allocatable[i], 1))
	}
	return 1 - (left(cpu)+left(memory))/2
}

func (n *Node) insert(pod *Pod, at int) {
	n.Free.Add(pod.Footprint.Beside(n.Pods), -1)
	n.Pods, pod.node = slices.Insert(n.Pods, at, pod), n
	if n.present {
		pod.Ties.count(n, 1)
	}
}

func (n *Node) delete(at int) {
	pod := n.Pods[at]
	n.Pods = slices.Delete(n.Pods, at, at+1)
	n.Free.Add(pod.Footprint.Beside(n.Pods), 1)
	if n.present {
		pod.Ties.count(n, -1)
	}
}
