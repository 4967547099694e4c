package forecast

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// defaultNodes fills in the labels and resources that hand-written Nodes omit, and warns of references to missing objects.
func defaultNodes(cluster *plan.Snapshot) (warnings []string) {
	groups, nodes := map[string]plan.Group{}, map[string]bool{}
	for _, group := range cluster.Groups {
		groups[group.Name] = group
	}
	for i := range cluster.Nodes {
		node := &cluster.Nodes[i]
		nodes[node.Name] = true
		defaults := &corev1.Node{}
		defaults.Labels = map[string]string{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux"}
		defaults.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(offering.KubeletMaxPods, resource.DecimalSI)}

		name := node.Labels[v1alpha1.LabelNodeGroup]
		group, inGroup := groups[name]
		switch offer, offered := offering.OfNode(group.Offerings, node); {
		case offered:
			// Keep the node's own zone, even if it has none.
			zoned := offer.Zone != ""
			offer.Zone = node.Labels[corev1.LabelTopologyZone]
			defaults = offer.Node(group.NodeGroup, node.Name)
			if zoned && offer.Zone == "" && defaults.Labels[corev1.LabelTopologyRegion] == "" {
				// The node is in some zone of its group. With no topology label at all, it would match the volumes of every zone.
				defaults.Labels[corev1.LabelTopologyRegion] = ""
			}
		case inGroup:
			warnings = append(warnings, fmt.Sprintf("node %s is of a type that group %s does not offer, so its price may be missing; check its label %s", node.Name, name, corev1.LabelInstanceTypeStable))
		case name != "":
			warnings = append(warnings, fmt.Sprintf("node %s names the group %s, which is not in the input, so it is left alone", node.Name, name))
		}
		if node.UID == "" {
			applyNodeDefaults(node, defaults)
		}
	}
	for _, pod := range cluster.Pods {
		// If the input has no nodes at all, they were left out on purpose.
		if pod.Spec.NodeName != "" && !nodes[pod.Spec.NodeName] && len(nodes) > 0 && !podutil.IsFinished(pod) {
			nodes[pod.Spec.NodeName] = true
			warnings = append(warnings, fmt.Sprintf("pod %s/%s is on node %s, which is not in the input, so it is left out", pod.Namespace, pod.Name, pod.Spec.NodeName))
		}
	}
	return warnings
}

func applyNodeDefaults(node, defaults *corev1.Node) {
	node.Labels = labels.Merge(defaults.Labels, node.Labels)
	written := node.Status.Allocatable
	if len(written) == 0 {
		written = node.Status.Capacity
	}
	allocatable := maps.Clone(defaults.Status.Allocatable)
	// If a node lists its resources but omits a device, its device plugin is not running.
	maps.DeleteFunc(allocatable, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return len(written) > 0 && nodestate.IsExtendedResource(name)
	})
	maps.Copy(allocatable, written)
	node.Status.Allocatable = allocatable
}
