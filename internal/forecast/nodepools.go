package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

// poolLabels are the labels that name a node's pool in Karpenter, EKS, kOps, AKS and GKE. The instance type is the last resort.
var poolLabels = []string{
	"karpenter.sh/nodepool", "karpenter.sh/provisioner-name", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
	"kops.k8s.io/instancegroup", "kubernetes.azure.com/agentpool", "cloud.google.com/gke-nodepool",
	corev1.LabelInstanceTypeStable,
}

// transientTaintPrefixes match the taints that describe a node's current state rather than its pool.
var transientTaintPrefixes = []string{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/"}

// Estimated dollars per hour. At these rates, 4 CPUs and 16 GiB cost the same as an on-demand m6i.xlarge in us-east-1.
const (
	dollarsPerCPU   = 0.032
	dollarsPerGiB   = 0.004
	dollarsPerGPU   = 0.5
	spotPriceFactor = 0.4
)

// inferGroupsFromNodePools makes it possible to plan a cluster that has no NodeGroups.
// Each node pool becomes a group that offers the machine types of its current nodes.
func inferGroupsFromNodePools(cluster *plan.Snapshot) (warnings []string) {
	if len(cluster.Groups) > 0 {
		return nil
	}
	pools := map[string][]*corev1.Node{}
	for i := range cluster.Nodes {
		if name := poolOf(&cluster.Nodes[i]); name != "" {
			pools[name] = append(pools[name], &cluster.Nodes[i])
		}
	}
	names := slices.Sorted(maps.Keys(pools))
	for _, name := range names {
		cluster.Groups = append(cluster.Groups, groupFromNodes(name, pools[name]))
	}
	if len(names) == 0 {
		return nil
	}
	// Hourly rates would round to $0.00.
	return []string{fmt.Sprintf("there is no NodeGroup, so the node pools (%s) are planned as groups, at estimated prices: "+
		"%s a month per CPU, %s per GiB and %s per GPU, and %v%% of that for spot", strings.Join(names, ", "),
		text.Monthly(dollarsPerCPU), text.Monthly(dollarsPerGiB), text.Monthly(dollarsPerGPU), 100*spotPriceFactor)}
}

func poolOf(node *corev1.Node) string {
	_, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
	// A node with this label belonged to a NodeGroup that was deleted, and is meant to stay unmanaged.
	if controlPlane || node.Labels[v1alpha1.LabelNodeGroup] != "" {
		return ""
	}
	for _, label := range poolLabels {
		if name := node.Labels[label]; name != "" {
			return name
		}
	}
	return ""
}

func groupFromNodes(name string, nodes []*corev1.Node) plan.Group {
	const maxNewNodes = 1000
	group := plan.Group{NodeGroup: &v1alpha1.NodeGroup{Spec: v1alpha1.NodeGroupSpec{MaxSize: int32(len(nodes) + maxNewNodes), Labels: map[string]v1alpha1.LabelValue{}}}}
	group.Name, group.Assumed = name, true
	onAll := func(has func(*corev1.Node) bool) bool {
		return !slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return !has(node) })
	}
	for key, value := range nodes[0].Labels {
		if onAll(func(node *corev1.Node) bool { return node.Labels[key] == value }) {
			group.Spec.Labels[key] = v1alpha1.LabelValue(value)
		}
	}
	for _, taint := range nodes[0].Spec.Taints {
		shared := onAll(func(node *corev1.Node) bool {
			return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
		})
		if shared && !slices.ContainsFunc(transientTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) }) {
			group.Spec.Taints = append(group.Spec.Taints, v1alpha1.Taint{Key: v1alpha1.LabelName(taint.Key), Value: v1alpha1.LabelValue(taint.Value), Effect: taint.Effect})
		}
	}
	for _, node := range nodes {
		key := offering.KeyOfNode(node)
		if _, known := offering.Find(group.Offerings, key); !known {
			group.Offerings = append(group.Offerings, offering.Offering{
				Key: key, Region: node.Labels[corev1.LabelTopologyRegion], Arch: node.Labels[corev1.LabelArchStable],
				PricePerHour: estimatePrice(node, key.CapacityType), Allocatable: node.Status.Allocatable,
			})
		}
		node.Labels = labels.Merge(node.Labels, labels.Set{v1alpha1.LabelNodeGroup: name})
	}
	slices.SortFunc(group.Offerings, func(a, b offering.Offering) int {
		return cmp.Or(cmp.Compare(a.Machine, b.Machine), cmp.Compare(a.Zone, b.Zone))
	})
	return group
}

func estimatePrice(node *corev1.Node, capacityType v1alpha1.CapacityType) float64 {
	size := node.Status.Capacity
	if len(size) == 0 {
		size = node.Status.Allocatable
	}
	price := math.Ceil(size.Cpu().AsApproximateFloat64())*dollarsPerCPU + math.Ceil(size.Memory().AsApproximateFloat64()/(1<<30))*dollarsPerGiB +
		float64(scheduling.Accelerators(size))*dollarsPerGPU
	if capacityType == v1alpha1.CapacitySpot {
		price *= spotPriceFactor
	}
	return math.Round(price*1e4) / 1e4
}

// warnOfGroupsWithoutOfferings names the groups that get their machine types from a cloud API, which a forecast never calls.
func warnOfGroupsWithoutOfferings(cluster *plan.Snapshot) (warnings []string) {
	for _, g := range cluster.Groups {
		if len(g.Offerings) == 0 && g.Status.Cloud == nil && g.Spec.Provider.Simulated == nil {
			warnings = append(warnings, fmt.Sprintf("NodeGroup %s has no machine types, because plan does not call the cloud; "+
				"give it spec.machines and spec.zones, or take it from a cluster where Podtide has filled in its status", g.Name))
		}
	}
	return warnings
}
