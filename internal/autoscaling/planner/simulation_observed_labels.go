package planner

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// Real nodes have labels that neither the group nor the cloud declares, such as a zone's id or a processor's features.
// A future node is given those that the nodes of its type and zone agree on.

// mostStoredLabels keeps the learned labels in a group's status to about 150 KiB.
const mostStoredLabels = 2000

// labelGuesses are the labels of a type or a zone in which no node has been seen.
type labelGuesses struct {
	// anyType holds what all types show. One type alone does not tell its own labels from the group's.
	anyType map[string]string
	inZone  map[string]map[string]string
}

func guessLabels(lessons []v1alpha1.LearnedMachine) labelGuesses {
	guesses := labelGuesses{inZone: map[string]map[string]string{}}
	type zoneLabel struct{ zone, name string }
	disputed, types := map[zoneLabel]bool{}, 0
	for _, lesson := range lessons {
		if len(lesson.Zones) == 0 {
			continue
		}
		if types++; types == 1 {
			guesses.anyType = maps.Clone(lesson.NodeLabels)
		}
		maps.DeleteFunc(guesses.anyType, func(name, value string) bool { return !hasLabel(lesson.NodeLabels, name, value) })
		for _, zone := range lesson.Zones {
			for name, value := range guesses.inZone[zone.Name] {
				if own, present := zone.Labels[name]; present && own != value {
					disputed[zoneLabel{zone.Name, name}] = true
				}
			}
			guesses.inZone[zone.Name] = labels.Merge(guesses.inZone[zone.Name], zone.Labels)
		}
	}
	for label := range disputed {
		delete(guesses.inZone[label.zone], label.name)
	}
	if types < 2 {
		guesses.anyType = nil
	}
	return guesses
}

// expected returns the labels of a lesson's type in a zone, and whether a node of it has been seen there.
func (guesses labelGuesses) expected(lesson *v1alpha1.LearnedMachine, zone string) (expected map[string]string, seen bool) {
	ofType, ofZone := lesson.NodeLabels, guesses.inZone[zone]
	if len(lesson.Zones) == 0 {
		ofType = guesses.anyType
	}
	if at := slices.IndexFunc(lesson.Zones, func(z v1alpha1.LearnedZone) bool { return z.Name == zone }); at >= 0 {
		ofZone, seen = lesson.Zones[at].Labels, true
	}
	return labels.Merge(ofType, ofZone), seen
}

// learnNodeLabels corrects a lesson by its type's nodes. Once a zone has been seen, only a new node can add a label.
// So one that a person put on a running node is not expected of others, and one that was proved wrong stays out.
func (s *state) learnNodeLabels(lesson *v1alpha1.LearnedMachine, nodes []*node, guesses labelGuesses) {
	inZone := map[string][]*node{}
	for _, n := range nodes {
		zone := n.object.Labels[corev1.LabelTopologyZone]
		inZone[zone] = append(inZone[zone], n)
	}
	shown, unreliable := map[string]map[string]string{}, map[string]bool{}
	for _, zone := range lesson.Zones {
		shown[zone.Name], _ = guesses.expected(lesson, zone.Name)
	}
	for zone, nodes := range inZone {
		expected, seen := guesses.expected(lesson, zone)
		declared := nodes[0].bought.Node(nodes[0].group.NodeGroup, "").Labels
		for _, n := range nodes {
			if seen && s.hasSettled(n) {
				continue
			}
			for name, value := range n.object.Labels {
				if _, isDeclared := declared[name]; !isDeclared && !isAboutOneNode(n.object, name, value) {
					expected[name] = value
				}
			}
		}
		for name := range expected {
			witnesses := 0
			for _, n := range nodes {
				if value, present := n.object.Labels[name]; present {
					unreliable[name] = unreliable[name] || (witnesses > 0 && value != expected[name])
					expected[name] = value
					witnesses++
				}
			}
		}
		shown[zone] = expected
	}
	settled, _ := partition(nodes, s.hasSettled)
	for _, expected := range shown {
		maps.DeleteFunc(expected, func(name, _ string) bool {
			return unreliable[name] || slices.ContainsFunc(settled, func(n *node) bool { return !labels.Set(n.object.Labels).Has(name) })
		})
	}
	lesson.NodeLabels, lesson.Zones = splitByZone(shown)
}

// isAboutOneNode is true of a label that names its node, or says what Podtide is doing with it.
func isAboutOneNode(node *corev1.Node, name, value string) bool {
	return name == corev1.LabelNodeExcludeBalancers || strings.HasPrefix(name, v1alpha1.GroupVersion.Group+"/") ||
		(value != "" && (value == node.Name || value == node.Labels[corev1.LabelHostname] || strings.HasSuffix(node.Spec.ProviderID, "/"+value)))
}

// splitByZone takes a label to be the type's if it is the same in each zone, unless its name says that it is about a place.
func splitByZone(shown map[string]map[string]string) (ofType map[string]string, zones []v1alpha1.LearnedZone) {
	for i, zone := range slices.Sorted(maps.Keys(shown)) {
		if i == 0 {
			ofType = maps.Clone(shown[zone])
		}
		maps.DeleteFunc(ofType, func(name, value string) bool {
			return !hasLabel(shown[zone], name, value) || strings.Contains(name, "topology") || strings.Contains(name, "zone")
		})
		zones = append(zones, v1alpha1.LearnedZone{Name: zone, Labels: shown[zone]})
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

// addLearnedLabels gives a node of the group the learned labels that it lacks, and reports whether there were any.
func (g *group) addLearnedLabels(node *corev1.Node) (added bool) {
	if len(g.learned) == 0 {
		return false
	}
	key := offering.KeyOfNode(node)
	lesson := g.lesson(key.Machine)
	expected, _ := g.labelGuesses.expected(&lesson, key.Zone)
	for name, value := range expected {
		if _, present := node.Labels[name]; !present && !namesOtherCapacityType(value, key.CapacityType) {
			node.Labels[name], added = value, true
		}
	}
	return added
}

// namesOtherCapacityType is needed because a type's spot and on-demand nodes teach the same lesson.
func namesOtherCapacityType(value string, own v1alpha1.CapacityType) bool {
	if own != v1alpha1.CapacitySpot {
		return strings.EqualFold(value, "spot")
	}
	return slices.ContainsFunc([]string{"on-demand", "on_demand", "ondemand", "normal", "regular"}, func(name string) bool { return strings.EqualFold(value, name) })
}

// awaitLabels gives a new node's look the labels that it should soon gain. Pending pods can then wait for it, where
// they would otherwise get one machine after another, but no running pod is moved on the strength of them.
func (s *state) awaitLabels(n *node, look *corev1.Node) {
	if !s.hasSettled(n) && n.group.addLearnedLabels(look) {
		n.awaitsLabels = true
		s.lookAgainAt(n.object.CreationTimestamp.Add(settlesIn))
	}
}

// storable leaves out the labels of further types once there are too many. Their running nodes still teach each plan.
func storable(lessons []v1alpha1.LearnedMachine) []v1alpha1.LearnedMachine {
	lessons, count := slices.Clone(lessons), 0
	for i := range lessons {
		count += len(lessons[i].NodeLabels)
		for _, zone := range lessons[i].Zones {
			count += len(zone.Labels)
		}
		if count > mostStoredLabels {
			lessons[i].NodeLabels, lessons[i].Zones = nil, nil
		}
	}
	return lessons
}
