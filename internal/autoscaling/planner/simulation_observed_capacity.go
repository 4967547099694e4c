package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// learn corrects each group's idea of its machine types by the nodes that it has, and by those it had before.
func (s *state) learn() {
	selected := s.selectedLabels()
	for _, g := range s.groups {
		declared := make(map[string]corev1.ResourceList, len(g.Offerings))
		for _, o := range g.Offerings {
			declared[o.Machine] = o.Allocatable
		}
		current := func(machine string, expected corev1.ResourceList) bool {
			now, offered := declared[machine]
			return offered && equality.Semantic.DeepEqual(now, expected)
		}
		lessons := map[string]*v1alpha1.LearnedMachine{}
		var kept []v1alpha1.LearnedMachine
		for _, lesson := range g.Status.Learned {
			if g.Problem != "" || current(lesson.Type, lesson.Declared) {
				lessons[lesson.Type], kept = &lesson, append(kept, lesson)
			}
		}
		running, teachers := map[string][]*node{}, map[string][]*node{}
		for _, n := range g.nodes {
			// A node teaches as soon as it registers, or a pod that turns out not to fit would get a second one like it.
			if n.object == nil || n.stage == unready {
				continue
			}
			machine := n.bought.Machine
			running[machine] = append(running[machine], n)
			if expected, offered := declared[machine]; offered && lessons[machine] == nil {
				lessons[machine] = &v1alpha1.LearnedMachine{Type: machine, Declared: expected}
			}
			// Only a node that says which type it is can speak for that type's hardware.
			if offering.KeyOfNode(n.object).Machine == machine && current(machine, n.bought.Allocatable) {
				teachers[machine] = append(teachers[machine], n)
			}
		}
		for machine, nodes := range teachers {
			lesson := lessons[machine]
			lesson.Allocatable, lesson.Labels = learnAllocatable(lesson.Allocatable, nodes), s.learnLabels(lesson.Labels, nodes, selected)
		}
		guesses := guessLabels(kept)
		for machine, nodes := range running {
			if lesson := lessons[machine]; lesson != nil {
				s.learnNodeLabels(lesson, nodes, guesses)
			}
		}
		s.learnNodePods(g, kept, lessons, running)
		for _, machine := range slices.Sorted(maps.Keys(lessons)) {
			g.learned = append(g.learned, *lessons[machine])
		}
		g.labelGuesses = guessLabels(g.learned)
	}
}

// settlesIn is how long a new node may take to gain its labels and its per-node pods.
const settlesIn = 5 * time.Minute

func (s *state) hasSettled(n *node) bool {
	return !n.object.CreationTimestamp.Add(settlesIn).After(s.now)
}

// learnAllocatable takes the least that any of the nodes has, since a pod that fits only some would be bought machine after machine.
func learnAllocatable(known corev1.ResourceList, nodes []*node) corev1.ResourceList {
	declared := nodes[0].bought.Allocatable
	learned := corev1.ResourceList{}
	maps.Copy(learned, declared)
	maps.Copy(learned, known)
	reported := make([]corev1.ResourceList, len(nodes))
	for i, n := range nodes {
		reported[i] = n.allocatable()
		for name, amount := range reported[i] {
			if _, listed := learned[name]; !listed && !amount.IsZero() {
				learned[name] = amount
			}
		}
	}
	for name := range learned {
		_, isDeclared := declared[name]
		_, isAttachLimit := scheduling.AttachDriver(name)
		// A declared device that is missing has dropped out, and a CSI driver registers late.
		mayLag := isAttachLimit || (IsExtended(name) && isDeclared)
		first := true
		for i, n := range nodes {
			amount := reported[i][name]
			if amount.IsZero() && (mayLag || n.stage == starting) {
				continue
			}
			if first || amount.Cmp(learned[name]) < 0 {
				learned[name], first = amount, false
			}
		}
		if amount := learned[name]; amount.IsZero() && !isDeclared {
			delete(learned, name)
		}
	}
	return learned
}

// platformLabels are foreseen for every future node, and the machine has the last word on them.
var platformLabels = []string{corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelTopologyRegion}

// learnLabels keeps a label that a DaemonSet selects on only if every node that has had time to gain it has it.
func (s *state) learnLabels(known map[string]string, nodes []*node, selected map[string]bool) map[string]string {
	learned := maps.Clone(known)
	learn := func(name, value string) { learned = labels.Merge(learned, labels.Set{name: value}) }
	foreseen := nodes[0].bought.Node(nodes[0].group.NodeGroup, "").Labels
	for _, name := range platformLabels {
		if value := nodes[0].object.Labels[name]; value == foreseen[name] {
			delete(learned, name)
		} else if value != "" {
			learn(name, value)
		}
	}
	for name := range selected {
		if _, isForeseen := foreseen[name]; isForeseen || slices.Contains(platformLabels, name) {
			continue
		}
		for _, n := range nodes {
			if value, present := n.object.Labels[name]; present {
				learn(name, value)
			} else if s.hasSettled(n) {
				delete(learned, name)
				break
			}
		}
	}
	return learned
}

// futureNode is the node that an offering would become, as corrected by what has been learned.
func (g *group) futureNode(o offering.Offering, name string) *corev1.Node {
	node := g.declaredNode(o, name)
	g.addLearnedLabels(node)
	return node
}

// declaredNode is futureNode without the labels that only running nodes show.
func (g *group) declaredNode(o offering.Offering, name string) *corev1.Node {
	lesson := g.lesson(o.Machine)
	node := o.Node(g.NodeGroup, name)
	for _, label := range platformLabels {
		if value, corrected := lesson.Labels[label]; corrected {
			node.Labels[label] = value
			offering.AddLegacyLabels(node.Labels)
		}
	}
	if len(lesson.Allocatable) > 0 {
		node.Status.Allocatable = lesson.Allocatable
	}
	return node
}

func (g *group) lesson(machine string) v1alpha1.LearnedMachine {
	at, found := slices.BinarySearchFunc(g.learned, machine, func(l v1alpha1.LearnedMachine, name string) int { return cmp.Compare(l.Type, name) })
	if !found {
		return v1alpha1.LearnedMachine{}
	}
	return g.learned[at]
}
