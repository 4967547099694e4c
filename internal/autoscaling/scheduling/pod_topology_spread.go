package scheduling

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/selection"
)

// spread is one DoNotSchedule topology spread constraint.
type spread struct {
	tally        *Tally
	maxSkew      int
	minDomains   int
	countsItself bool
}

// scope is the set of nodes that a spread constraint looks at.
type scope struct {
	id  int
	key int
	// keys must all be on a node: those of each of the pod's constraints.
	keys   []int
	needs  *Needs
	honour verdict
	nodes  map[domain]int
	// expected are the domains that a launch could add. It is nil until it is first needed.
	expected map[domain]bool
}

func (t *topology) addSpread(ties *Ties, pod *corev1.Pod, needs *Needs) {
	var required []*corev1.TopologySpreadConstraint
	var keys []int
	for i := range pod.Spec.TopologySpreadConstraints {
		if constraint := &pod.Spec.TopologySpreadConstraints[i]; constraint.WhenUnsatisfiable != corev1.ScheduleAnyway {
			required = append(required, constraint)
			keys = append(keys, t.keyFor(constraint.TopologyKey))
		}
	}
	for i, constraint := range required {
		selector := podSelector{
			namespaces: []string{pod.Namespace},
			labels:     withOwnLabels(parseSelector(constraint.LabelSelector), pod, constraint.MatchLabelKeys, selection.In),
		}
		scope := t.scopeOf(constraint, keys[i], keys, needs)
		refusal := Reason{Code: "topology-spread", Message: "would break its topology spread over " + constraint.TopologyKey}
		tally, created := t.tally(fmt.Sprint("spread ", scope.id, selector.identity()), keys[i], refusal)
		tally.scope = scope
		// The scheduler counts no pod for an empty selector.
		if created && !selector.labels.Empty() {
			t.selections.add(watch{selectors: []podSelector{selector}, tally: tally, skipTerminating: true})
		}
		s := spread{tally: tally, maxSkew: int(constraint.MaxSkew), countsItself: !selector.labels.Empty() && t.selections.matches([]podSelector{selector}, pod)}
		if constraint.MinDomains != nil {
			s.minDomains = int(*constraint.MinDomains)
		}
		ties.spread = append(ties.spread, s)
	}
}

func (t *topology) scopeOf(constraint *corev1.TopologySpreadConstraint, key int, keys []int, needs *Needs) *scope {
	s := &scope{id: len(t.scopes), key: key, keys: keys, needs: needs, nodes: map[domain]int{}}
	identity := fmt.Sprint(key, keys)
	if policy := constraint.NodeAffinityPolicy; policy == nil || *policy == corev1.NodeInclusionPolicyHonor {
		s.honour |= selected
		identity += " selector " + needs.selectorKey
	}
	if policy := constraint.NodeTaintsPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyHonor {
		s.honour |= tolerated | schedulable
		identity = fmt.Sprint("needs ", needs.id, " ", identity)
	}
	if known := t.scopesByKey[identity]; known != nil {
		return known
	}
	t.scopesByKey[identity] = s
	t.scopes = append(t.scopes, s)
	return s
}

func (s *scope) includes(node *Node) bool {
	for _, key := range s.keys {
		if node.domains[key] == noDomain {
			return false
		}
	}
	return s.needs.verdictOn(node)&s.honour == s.honour
}

func (t *topology) countNode(node *Node, delta int) {
	for _, s := range t.scopes {
		if !s.includes(node) {
			continue
		}
		at := node.domains[s.key]
		if s.nodes[at] += delta; s.nodes[at] == 0 {
			delete(s.nodes, at)
		}
	}
}

// Expect makes spread constraints count the domains of these future nodes, which the scheduler cannot yet see.
// That is stricter than the scheduler, and it is what the constraint's author meant. Expect(nil) ends it.
func (c *Cluster) Expect(nodes []*Node) {
	c.topology.expected = nodes
	for _, s := range c.topology.scopes {
		s.expected = nil
	}
}

func (s *scope) expectsNewDomain(expected []*Node) bool {
	if s.expected == nil {
		s.expected = map[domain]bool{}
		for _, node := range expected {
			if s.includes(node) {
				s.expected[node.domains[s.key]] = true
			}
		}
	}
	for at := range s.expected {
		if s.nodes[at] == 0 {
			return true
		}
	}
	return false
}

func (s spread) allows(node *Node, expected []*Node) bool {
	if node.domains[s.tally.key] == noDomain {
		return false
	}
	count := s.tally.around(node)
	if s.countsItself {
		count++
	}
	return count <= s.maxSkew || count-s.floor(expected) <= s.maxSkew
}

// floor is the count in the emptiest domain.
func (s spread) floor(expected []*Node) int {
	t, domains := s.tally, len(s.tally.scope.nodes)
	if len(t.counts) == 0 || len(t.counts) < domains || domains < s.minDomains || t.scope.expectsNewDomain(expected) {
		return 0
	}
	if t.lowest == 0 {
		t.lowest = slices.Min(slices.Collect(maps.Values(t.counts)))
	}
	return t.lowest
}

// Skewed reports whether the pod, which is on the node, is in a domain that holds more than its spread allows.
func (t *Ties) Skewed(node *Node) bool {
	return slices.ContainsFunc(t.spread, func(s spread) bool {
		return s.countsItself && s.tally.around(node)-s.floor(nil) > s.maxSkew
	})
}
