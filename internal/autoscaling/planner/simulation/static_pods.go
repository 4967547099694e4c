package simulation

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Static pods, and DaemonSets of other APIs such as OpenKruise's, also run once per node. Podtide cannot read their templates,
// so it reserves on a new node what they request on the group's existing nodes.

// annotationDaemonSetPod is how a controller tells Cluster Autoscaler that it runs a pod on each node.
const annotationDaemonSetPod = "cluster-autoscaler.kubernetes.io/daemonset-pod"

// findNodePods sums, for each node of a group, the per-node pods that no DaemonSet in the snapshot accounts for.
func (s *Simulation) findNodePods(live []*corev1.Pod) {
	sets := map[Owner]bool{}
	for i := range s.Snapshot.DaemonSets {
		sets[Owner{"DaemonSet", s.Snapshot.DaemonSets[i].Namespace, s.Snapshot.DaemonSets[i].Name}] = true
	}
	for _, pod := range live {
		if (!podutil.IsOwnedByNode(pod) && pod.Annotations[annotationDaemonSetPod] != "true") || pod.DeletionTimestamp != nil || sets[OwnerOf(pod)] {
			continue
		}
		// In a live cluster, a missing DaemonSet has been deleted. Files may simply omit it.
		if podutil.IsOwnedByDaemonSet(pod) && metav1.GetControllerOfNoCopy(pod).APIVersion == "apps/v1" && !s.Snapshot.FromFiles {
			continue
		}
		n := s.ByName[cmp.Or(pod.Spec.NodeName, DaemonTarget(pod))]
		if n == nil || n.Group == nil {
			continue
		}
		requests := podutil.Requests(pod)
		requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		for name, amount := range n.nodePods.Requests {
			sum := requests[name].DeepCopy()
			sum.Add(amount)
			requests[name] = sum
		}
		n.nodePods.Requests = requests
		for _, port := range scheduling.HostPorts(pod) {
			n.nodePods.HostPorts = append(n.nodePods.HostPorts, v1alpha1.HostPort{Port: port.HostPort, Protocol: port.Protocol, IP: port.HostIP})
		}
	}
}

// observeNodePods records, for each machine type, the most that per-node pods request on any of its nodes. A type with only new
// nodes keeps its earlier value, since their pods may not have appeared yet.
func (s *Simulation) observeNodePods(g *Group, stored []v1alpha1.LearnedMachine, observations map[string]*v1alpha1.LearnedMachine, nodes map[string][]*Node) {
	known := map[string]*v1alpha1.NodePods{}
	for _, observed := range stored {
		// An observation stored by an earlier release has neither field, and says nothing about per-node pods.
		if observed.NodePods != nil || len(observed.Zones) > 0 {
			known[observed.Type] = observed.NodePods
		}
	}
	for machine := range nodes {
		if slices.ContainsFunc(nodes[machine], s.pastStartupGrace) {
			known[machine] = maxNodePods(nil, nodes[machine])
		}
	}
	g.commonNodePods = commonNodePods(slices.Collect(maps.Values(known)))
	for machine, observed := range observations {
		expected, seen := known[machine]
		if !seen {
			expected = g.commonNodePods
		}
		observed.NodePods = maxNodePods(expected, nodes[machine])
	}
}

func maxNodePods(atLeast *v1alpha1.NodePods, nodes []*Node) *v1alpha1.NodePods {
	most := atLeast.DeepCopy()
	for _, n := range nodes {
		if len(n.nodePods.Requests) == 0 {
			continue
		}
		if most == nil || most.Requests == nil {
			most = &v1alpha1.NodePods{Requests: corev1.ResourceList{}}
		}
		for name, amount := range n.nodePods.Requests {
			if amount.Cmp(most.Requests[name]) > 0 {
				most.Requests[name] = amount
			}
		}
		for _, port := range n.nodePods.HostPorts {
			if !slices.Contains(most.HostPorts, port) {
				most.HostPorts = append(most.HostPorts, port)
			}
		}
	}
	if most != nil {
		slices.SortFunc(most.HostPorts, func(a, b v1alpha1.HostPort) int {
			return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.IP, b.IP))
		})
	}
	return most
}

// commonNodePods is what to reserve on a machine type that has not been observed: the minimum over the observed types. The
// first real node corrects an underestimate, but an overestimate could prevent that node from ever being launched.
func commonNodePods(types []*v1alpha1.NodePods) *v1alpha1.NodePods {
	if len(types) == 0 || slices.Contains(types, nil) {
		return nil
	}
	common := types[0].DeepCopy()
	for _, other := range types[1:] {
		for name, amount := range common.Requests {
			if least, asked := other.Requests[name]; !asked {
				delete(common.Requests, name)
			} else if least.Cmp(amount) < 0 {
				common.Requests[name] = least
			}
		}
		common.HostPorts = slices.DeleteFunc(common.HostPorts, func(port v1alpha1.HostPort) bool { return !slices.Contains(other.HostPorts, port) })
	}
	return common
}

func (g *Group) nodePodsOf(machine string) *v1alpha1.NodePods {
	if observed := g.observedType(machine); observed.Type != "" {
		return observed.NodePods
	}
	return g.commonNodePods
}

// hostPortPlaceholders returns a placeholder pod for each NodePods that has host ports, so that the filters see those ports.
func (s *Simulation) hostPortPlaceholders() (pods []*corev1.Pod, of []*v1alpha1.NodePods) {
	add := func(nodePods *v1alpha1.NodePods) {
		if nodePods == nil || len(nodePods.HostPorts) == 0 {
			return
		}
		var container corev1.Container
		for _, port := range nodePods.HostPorts {
			container.Ports = append(container.Ports, corev1.ContainerPort{HostPort: port.Port, Protocol: port.Protocol, HostIP: port.IP})
		}
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
		pod.Namespace, pod.OwnerReferences = metav1.NamespaceSystem, []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		pods, of = append(pods, pod), append(of, nodePods)
	}
	for _, g := range s.Groups {
		add(g.commonNodePods)
		for _, observed := range g.Observations {
			add(observed.NodePods)
		}
	}
	return pods, of
}

// reserveNodePods reserves capacity on a new node for the per-node pods that it is expected to run and doesn't have yet.
func (s *Simulation) reserveNodePods(n *scheduling.Node, expected *v1alpha1.NodePods, present corev1.ResourceList) {
	if expected == nil {
		return
	}
	missing := expected.Requests.DeepCopy()
	for name, amount := range missing {
		amount.Sub(present[name])
		missing[name] = amount
	}
	if placeholder := s.HostPorts[expected]; placeholder != nil && missing.Pods().Sign() > 0 {
		s.Cluster.Bind(placeholder, n)
		missing[corev1.ResourcePods] = *resource.NewQuantity(missing.Pods().Value()-1, resource.DecimalSI)
	}
	s.Cluster.Reserve(n, missing)
}
