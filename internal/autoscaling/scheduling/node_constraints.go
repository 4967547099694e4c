package scheduling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Needs is what a pod asks of a node's labels and taints, whatever else runs there.
type Needs struct {
	id          int
	tolerations []corev1.Toleration
	affinity    nodeaffinity.RequiredNodeAffinity
	places      []*nodeaffinity.LazyErrorNodeSelector
	preferred   *nodeaffinity.PreferredSchedulingTerms
	// selectorKey is shared by Needs with the same selector and affinity.
	selectorKey string
	verdicts    []verdict
}

// verdict remembers which needs a node's look meets.
type verdict uint8

const (
	judged verdict = 1 << iota
	selected
	tolerated
	schedulable
	reachesVolumes
	included
	allMet = judged | selected | tolerated | schedulable | reachesVolumes | included
)

func (c *Cluster) needsOf(pod *corev1.Pod, places []place, key *keyBuffer) *Needs {
	key.reset()
	key.labels(pod.Spec.NodeSelector)
	var affinity *corev1.NodeAffinity
	if pod.Spec.Affinity != nil {
		affinity = pod.Spec.Affinity.NodeAffinity
	}
	if affinity != nil {
		key.message(affinity)
	} else {
		key.number(0)
	}
	selectorEnd := len(*key)
	key.number(len(places))
	for _, place := range places {
		key.message(place.selector)
	}
	for i := range pod.Spec.Tolerations {
		key.message(&pod.Spec.Tolerations[i])
	}
	if needs := c.needs[string(*key)]; needs != nil {
		return needs
	}

	needs := &Needs{
		id:          len(c.needs),
		tolerations: pod.Spec.Tolerations,
		affinity:    nodeaffinity.GetRequiredNodeAffinity(pod),
		selectorKey: string((*key)[:selectorEnd]),
	}
	for _, place := range places {
		needs.places = append(needs.places, nodeaffinity.NewLazyErrorNodeSelector(place.selector))
	}
	if affinity != nil && len(affinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
		// A preference that cannot be parsed is only a preference.
		needs.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	c.needs[string(*key)] = needs
	return needs
}

// MetBy reports whether the node's labels and taints suit the pod and its volumes.
func (n *Needs) MetBy(node *Node) bool { return n.verdictOn(node) == allMet }

// Excluding returns the same needs, except that these nodes and their copies do not meet them.
func (n *Needs) Excluding(nodes []*Node) *Needs {
	narrowed := *n
	narrowed.verdicts = slices.Clone(n.verdicts)
	for _, node := range nodes {
		v := narrowed.verdictOn(node)
		narrowed.verdicts[node.look] = v &^ included
	}
	return &narrowed
}

// DaemonRunsOn reports whether a DaemonSet with these needs wants a pod on the node. A cordon does not stop it.
func (n *Needs) DaemonRunsOn(node *Node) bool {
	return n.verdictOn(node)&(selected|tolerated) == selected|tolerated
}

func (n *Needs) verdictOn(node *Node) verdict {
	if node.look < len(n.verdicts) && n.verdicts[node.look] != 0 {
		return n.verdicts[node.look]
	}
	v := judged | included
	// As in the scheduler, a selector that cannot be parsed matches nothing.
	if matches, _ := n.affinity.Match(node.Node); matches {
		v |= selected
	}
	if _, found := n.untolerated(node.Spec.Taints); !found {
		v |= tolerated
	}
	if !node.Spec.Unschedulable || n.tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		v |= schedulable
	}
	if n.unreachablePlace(node) < 0 {
		v |= reachesVolumes
	}
	if missing := node.look + 1 - len(n.verdicts); missing > 0 {
		n.verdicts = append(n.verdicts, make([]verdict, missing)...)
	}
	n.verdicts[node.look] = v
	return v
}

// tolerates allows Gt and Lt: an API server accepts those only where its scheduler honours them.
func (n *Needs) tolerates(taint corev1.Taint) bool {
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), n.tolerations, &taint, true)
}

func (n *Needs) untolerated(taints []corev1.Taint) (corev1.Taint, bool) {
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !n.tolerates(taint) {
			return taint, true
		}
	}
	return corev1.Taint{}, false
}

func (n *Needs) unreachablePlace(node *Node) int {
	return slices.IndexFunc(n.places, func(place *nodeaffinity.LazyErrorNodeSelector) bool {
		matches, _ := place.Match(node.Node)
		return !matches
	})
}

// Liking scores the node by the pod's preferred node affinity, less any PreferNoSchedule taints. Higher is better.
func (n *Needs) Liking(node *Node) int64 {
	const taintWeight = 100
	var score int64
	if n.preferred != nil {
		score = n.preferred.Score(node.Node)
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !n.tolerates(taint) {
			score -= taintWeight
		}
	}
	return score
}

func (c *Cluster) unmetNeed(pod *Pod, node *Node) *Reason {
	switch v := pod.Needs.verdictOn(node); {
	case v&schedulable == 0:
		return &Reason{Code: "cordoned", Message: "cannot run on a cordoned node"}
	case v&tolerated == 0:
		taint, _ := pod.Needs.untolerated(node.Spec.Taints)
		return &Reason{Code: "untolerated-taint", Message: "does not tolerate the taint " + taint.ToString()}
	case v&selected == 0:
		return &Reason{Code: "node-selector", Message: "needs a node with " + unmetSelector(pod.Pod, node)}
	case v&reachesVolumes == 0:
		place := c.storage.needsOf(pod.Pod).places[pod.Needs.unreachablePlace(node)]
		return &Reason{Code: "volume-topology", Message: fmt.Sprintf("needs a node with %s for claim %s", describeTerms(cmp.Or(place.summary, place.selector)), place.claim)}
	}
	return nil
}

func unmetSelector(pod *corev1.Pod, node *Node) string {
	for _, name := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if value, present := node.Labels[name]; !present || value != pod.Spec.NodeSelector[name] {
			return name + "=" + pod.Spec.NodeSelector[name]
		}
	}
	return describeTerms(pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
}

func describeTerms(selector *corev1.NodeSelector) string {
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			part := r.Key + " " + string(r.Operator)
			if len(r.Values) > 0 {
				part += " [" + strings.Join(r.Values, ", ") + "]"
			}
			parts = append(parts, part)
		}
		if len(parts) == 0 {
			parts = []string{"an empty term, which matches nothing"}
		}
		terms = append(terms, strings.Join(parts, " and "))
	}
	return cmp.Or(strings.Join(terms, ", or "), "one of an empty list of terms")
}
