package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Ties is how a pod bears on other pods, and they on it.
type Ties struct {
	example *corev1.Pod
	// counted are the tallies that the pod adds to.
	counted []*Tally
	// avoid are the tallies that must be zero around the pod's node.
	avoid []*Tally
	// seek are the tallies that must not be, unless the pod is the first of a kind that seeks itself.
	seek        []*Tally
	seeksItself bool
	spread      []spread
}

func (t *topology) tiesOf(pod *corev1.Pod, needs *Needs, exclusive []exclusiveUse, key *keyBuffer) *Ties {
	ports := HostPorts(pod)
	t.writeTiesKey(pod, needs, key)
	key.number(len(ports))
	for i := range ports {
		key.message(&ports[i])
	}
	for _, use := range exclusive {
		key.text(use.what)
	}
	if ties := t.ties[string(*key)]; ties != nil {
		return ties
	}
	ties := &Ties{example: pod}
	t.ties[string(*key)] = ties
	t.addAffinity(ties, pod)
	t.addAntiAffinity(ties, pod)
	t.addSpread(ties, pod, needs)
	t.addHostPorts(ties, ports)
	for _, use := range exclusive {
		scope := keyNode
		if use.clusterWide {
			scope = keyCluster
		}
		tally, _ := t.tally("use "+use.what, scope, Reason{Code: "volume-in-use", Message: "needs " + use.what + ", which another pod holds"})
		ties.counted = append(ties.counted, tally)
		ties.avoid = append(ties.avoid, tally)
	}
	return ties
}

func (t *topology) writeTiesKey(pod *corev1.Pod, needs *Needs, key *keyBuffer) {
	key.reset()
	key.text(pod.Namespace)
	names := make([]string, 0, 8)
	for name := range pod.Labels {
		if t.selections.labelsInUse[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	key.number(len(names))
	for _, name := range names {
		key.text(name)
		key.text(pod.Labels[name])
	}
	for _, terms := range [][]corev1.PodAffinityTerm{requiredAffinity(pod), requiredAntiAffinity(pod)} {
		key.number(len(terms))
		for i := range terms {
			key.message(&terms[i])
		}
	}
	key.number(len(pod.Spec.TopologySpreadConstraints))
	for i := range pod.Spec.TopologySpreadConstraints {
		key.number(needs.id)
		key.message(&pod.Spec.TopologySpreadConstraints[i])
	}
	if pod.DeletionTimestamp != nil {
		key.number(1)
	} else {
		key.number(0)
	}
}

// link tells each kind of pod which of the other pods' rules select it. It runs once all rules are known.
func (t *topology) link() {
	for _, ties := range t.ties {
		for _, w := range t.selections.matching(ties.example) {
			ties.counted = append(ties.counted, w.tally)
			if w.avoid != nil {
				ties.avoid = append(ties.avoid, w.avoid)
			}
		}
	}
}

func (t *Ties) count(node *Node, delta int) {
	for _, tally := range t.counted {
		tally.add(node, delta)
	}
}

// TiesAllow reports whether affinity, anti-affinity, spread, host ports and exclusive volumes let the pod onto the node.
func (c *Cluster) TiesAllow(pod *Pod, node *Node) bool {
	return c.topology.broken(pod.Ties, node, nodeRules|siteRules) == nil
}

// SiteAllows is TiesAllow for only the rules that are wider than one node.
func (c *Cluster) SiteAllows(pod *Pod, node *Node) bool {
	return c.topology.broken(pod.Ties, node, siteRules) == nil
}

// NeighboursAllow is TiesAllow for only the rules about the node's own pods.
func (c *Cluster) NeighboursAllow(pod *Pod, node *Node) bool {
	return c.topology.broken(pod.Ties, node, nodeRules) == nil
}

type rules uint8

const (
	nodeRules rules = 1 << iota
	siteRules
)

func (r rules) cover(tally *Tally) bool {
	if tally.PerNode {
		return r&nodeRules != 0
	}
	return r&siteRules != 0
}

func (t *topology) broken(ties *Ties, node *Node, which rules) *Reason {
	for _, tally := range ties.avoid {
		if which.cover(tally) && tally.around(node) > 0 {
			return &tally.refusal
		}
	}
	for _, tally := range ties.seek {
		if which.cover(tally) && !ties.finds(tally, node) {
			return &tally.refusal
		}
	}
	for _, s := range ties.spread {
		if which.cover(s.tally) && !s.allows(node, t.expected) {
			return &s.tally.refusal
		}
	}
	return nil
}

// Free reports whether the pod has no rule about other pods, and no other pod has one that could turn it away.
func (t *Ties) Free() bool { return len(t.avoid)+len(t.seek)+len(t.spread) == 0 }

// Waits reports whether binding other pods could make room for this one.
func (t *Ties) Waits() bool { return len(t.seek)+len(t.spread) > 0 }

// SeeksOnNode reports whether the pod must share a node with another.
func (t *Ties) SeeksOnNode() bool {
	return slices.ContainsFunc(t.seek, func(tally *Tally) bool { return tally.PerNode })
}

// NeedsSite reports whether a rule wider than one node limits where the pod may go, or another pod may follow it there.
func (t *Ties) NeedsSite() bool {
	wide := func(tally *Tally) bool { return !tally.PerNode }
	return slices.ContainsFunc(t.avoid, wide) || slices.ContainsFunc(t.seek, wide) ||
		slices.ContainsFunc(t.spread, func(s spread) bool { return wide(s.tally) }) ||
		slices.ContainsFunc(t.counted, func(tally *Tally) bool { return wide(tally) && tally.sought })
}

// CountsInSite reports whether moving the pod to another site would change a tally.
func (t *Ties) CountsInSite() bool {
	return slices.ContainsFunc(t.counted, func(tally *Tally) bool { return !tally.PerNode })
}

// Minds reports whether it matters to the pod that it shares a node with the other.
func (t *Ties) Minds(other *Ties) bool {
	return slices.ContainsFunc(other.counted, func(tally *Tally) bool {
		return tally.PerNode && (slices.Contains(t.avoid, tally) || slices.Contains(t.seek, tally))
	})
}

// Seeks reports whether the other is a pod that this one must run near.
func (t *Ties) Seeks(other *Ties) bool {
	return len(t.seek) > 0 && slices.Contains(other.counted, t.seek[0])
}

// NodeLimit says that a pod may join a node only while a tally there is at most Others.
type NodeLimit struct {
	Tally  *Tally
	Others int
}

// NodeLimits returns the pod's rules about a new node's other pods, and the tallies that it adds to under such rules.
// A spread constraint counts only among the pods that have it, since the rest can always be bound afterwards.
func (t *Ties) NodeLimits() (limits []NodeLimit, counted []*Tally) {
	for _, tally := range t.avoid {
		if tally.PerNode {
			limits = append(limits, NodeLimit{Tally: tally})
		}
	}
	for _, tally := range t.counted {
		if tally.PerNode && tally.scope == nil {
			counted = append(counted, tally)
		}
	}
	for _, s := range t.spread {
		if s.tally.PerNode && s.countsItself {
			limits = append(limits, NodeLimit{Tally: s.tally, Others: s.maxSkew - 1})
			counted = append(counted, s.tally)
		}
	}
	return limits, counted
}
