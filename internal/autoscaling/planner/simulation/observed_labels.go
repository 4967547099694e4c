package simulation

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// Real nodes have labels that neither the group nor the cloud declares, such as a zone ID or CPU features. A template node gets
// those that the nodes of its machine type and zone agree on.

// maxStoredLabels keeps the observed labels in a group's status to about 150 KiB.
const maxStoredLabels = 2000

// inferredLabels are the labels to expect for a machine type or zone in which no node has been observed.
type inferredLabels struct {
	// anyType holds the labels that all observed types share. It needs two types, since one alone cannot show which labels are
	// specific to it.
	anyType map[string]string
	inZone  map[string]map[string]string
}

func inferLabels(observations []v1alpha1.LearnedMachine) inferredLabels {
	inferred := inferredLabels{inZone: map[string]map[string]string{}}
	type zoneLabel struct{ zone, name string }
	conflicting, types := map[zoneLabel]bool{}, 0
	for _, observed := range observations {
		if len(observed.Zones) == 0 {
			continue
		}
		if types++; types == 1 {
			inferred.anyType = maps.Clone(observed.NodeLabels)
		}
		maps.DeleteFunc(inferred.anyType, func(name, value string) bool { return !hasLabel(observed.NodeLabels, name, value) })
		for _, zone := range observed.Zones {
			for name, value := range inferred.inZone[zone.Name] {
				if own, present := zone.Labels[name]; present && own != value {
					conflicting[zoneLabel{zone.Name, name}] = true
				}
			}
			inferred.inZone[zone.Name] = labels.Merge(inferred.inZone[zone.Name], zone.Labels)
		}
	}
	for label := range conflicting {
		delete(inferred.inZone[label.zone], label.name)
	}
	if types < 2 {
		inferred.anyType = nil
	}
	return inferred
}

// expected returns the labels to expect on a machine type in a zone, and whether such a node has been observed there.
func (inferred inferredLabels) expected(observed *v1alpha1.LearnedMachine, zone string) (expected map[string]string, seen bool) {
	ofType, ofZone := observed.NodeLabels, inferred.inZone[zone]
	if len(observed.Zones) == 0 {
		ofType = inferred.anyType
	}
	if at := slices.IndexFunc(observed.Zones, func(z v1alpha1.LearnedZone) bool { return z.Name == zone }); at >= 0 {
		ofZone, seen = observed.Zones[at].Labels, true
	}
	return labels.Merge(ofType, ofZone), seen
}

// observeNodeLabels updates a machine type's labels from its nodes. Once a zone has been observed, only a new node can add a
// label. So a label that someone put on a running node is not expected on others, and a label that proved wrong doesn't come
// back.
func (s *Simulation) observeNodeLabels(observed *v1alpha1.LearnedMachine, nodes []*Node, inferred inferredLabels) {
	inZone := map[string][]*Node{}
	for _, n := range nodes {
		zone := n.Object.Labels[corev1.LabelTopologyZone]
		inZone[zone] = append(inZone[zone], n)
	}
	byZone, unreliable := map[string]map[string]string{}, map[string]bool{}
	for _, zone := range observed.Zones {
		byZone[zone.Name], _ = inferred.expected(observed, zone.Name)
	}
	for zone, nodes := range inZone {
		expected, seen := inferred.expected(observed, zone)
		declared := nodes[0].Offering.Node(nodes[0].Group.NodeGroup, "").Labels
		for _, n := range nodes {
			if seen && s.pastStartupGrace(n) {
				continue
			}
			// A label that the group has since dropped will not be on the next node.
			from, _ := nodestate.ReadLaunchedFrom(n.Object, n.Group.NodeGroup)
			for name, value := range n.Object.Labels {
				_, wasGroups := from.Labels[name]
				if _, isDeclared := declared[name]; !isDeclared && !wasGroups && !isNodeSpecific(n.Object, name, value) && !n.hasFromKarpenter(name) {
					expected[name] = value
				}
			}
		}
		for name := range expected {
			nodesWithLabel := 0
			for _, n := range nodes {
				if value, present := n.Object.Labels[name]; present {
					unreliable[name] = unreliable[name] || (nodesWithLabel > 0 && value != expected[name])
					expected[name] = value
					nodesWithLabel++
				}
			}
		}
		byZone[zone] = expected
	}
	older := lists.Filter(nodes, s.pastStartupGrace)
	for _, expected := range byZone {
		maps.DeleteFunc(expected, func(name, _ string) bool {
			return unreliable[name] || slices.ContainsFunc(older, func(n *Node) bool { return !labels.Set(n.Object.Labels).Has(name) })
		})
	}
	observed.NodeLabels, observed.Zones = splitByZone(byZone)
}

// isNodeSpecific reports whether a label identifies this one node, or records what Podtide is doing with it.
func isNodeSpecific(node *corev1.Node, name, value string) bool {
	return name == corev1.LabelNodeExcludeBalancers || strings.HasPrefix(name, v1alpha1.GroupVersion.Group+"/") ||
		(value != "" && (value == node.Name || value == node.Labels[corev1.LabelHostname] || strings.HasSuffix(node.Spec.ProviderID, "/"+value)))
}

// hasFromKarpenter reports whether Karpenter put the label on a node that was then adopted. It will put it on no other.
func (n *Node) hasFromKarpenter(label string) bool {
	return n.Request != nil && n.Request.Spec.AdoptedProviderID != "" && (strings.HasPrefix(label, "karpenter.sh/") || strings.HasPrefix(label, "karpenter.k8s.aws/"))
}

// splitByZone assigns a label to the machine type if it has the same value in every zone, unless its name mentions topology or
// a zone. The other labels are stored per zone.
func splitByZone(byZone map[string]map[string]string) (ofType map[string]string, zones []v1alpha1.LearnedZone) {
	for i, zone := range slices.Sorted(maps.Keys(byZone)) {
		if i == 0 {
			ofType = maps.Clone(byZone[zone])
		}
		maps.DeleteFunc(ofType, func(name, value string) bool {
			return !hasLabel(byZone[zone], name, value) || strings.Contains(name, "topology") || strings.Contains(name, "zone")
		})
		zones = append(zones, v1alpha1.LearnedZone{Name: zone, Labels: byZone[zone]})
	}
	for _, zone := range zones {
		maps.DeleteFunc(zone.Labels, func(name, _ string) bool { return labels.Set(ofType).Has(name) })
	}
	return ofType, zones
}

func hasLabel(set map[string]string, name, value string) bool {
	own, present := set[name]
	return present && own == value
}

// addObservedLabels adds the observed labels that a node lacks, and reports whether it added any.
func (g *Group) addObservedLabels(node *corev1.Node) (added bool) {
	if len(g.Observations) == 0 {
		return false
	}
	key := offering.KeyOfNode(node)
	observed := g.observedType(key.Machine)
	expected, _ := g.inferredLabels.expected(&observed, key.Zone)
	for name, value := range expected {
		if _, present := node.Labels[name]; !present && !namesOtherCapacityType(value, key.CapacityType) {
			node.Labels[name], added = value, true
		}
	}
	return added
}

// namesOtherCapacityType detects a value such as "spot" on an on-demand node. Both capacity types share one observation.
func namesOtherCapacityType(value string, own v1alpha1.CapacityType) bool {
	if own != v1alpha1.CapacitySpot {
		return strings.EqualFold(value, "spot")
	}
	return slices.ContainsFunc([]string{"on-demand", "on_demand", "ondemand", "normal", "regular"}, func(name string) bool { return strings.EqualFold(value, name) })
}

// assumeLateLabels simulates a new node with the labels that it should soon gain. Pending pods then wait for it instead of
// causing more launches. No running pod is moved to it until the labels really appear.
func (s *Simulation) assumeLateLabels(n *Node, simulated *corev1.Node) {
	if !s.pastStartupGrace(n) && n.Group.addObservedLabels(simulated) {
		n.AwaitsLabels = true
		s.RequeueAt(n.Object.CreationTimestamp.Add(startupGracePeriod))
	}
}

// TruncateForStatus drops the labels of the machine types beyond maxStoredLabels. Each plan still observes them on running
// nodes.
func TruncateForStatus(observations []v1alpha1.LearnedMachine) []v1alpha1.LearnedMachine {
	observations, count := slices.Clone(observations), 0
	for i := range observations {
		count += len(observations[i].NodeLabels)
		for _, zone := range observations[i].Zones {
			count += len(zone.Labels)
		}
		if count > maxStoredLabels {
			observations[i].NodeLabels, observations[i].Zones = nil, nil
		}
	}
	return observations
}
