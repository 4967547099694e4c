package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// InterPodConstraints are the constraints that depend on where other pods run: pod affinity and anti-affinity, topology spread,
// host ports and exclusive volumes.
type InterPodConstraints struct {
	example *corev1.Pod
	// countedIn are the counters that include this pod.
	countedIn []*TopologyCounter
	// conflicts are the counters that must be zero in the node's domain.
	conflicts []*TopologyCounter
	// affinity are the counters that must be above zero in the node's domain. As in the scheduler, a pod that matches its own
	// terms (selfAffinity) is exempt while no other pod matches them.
	affinity     []*TopologyCounter
	selfAffinity bool
	spread       []spread
}

func (t *topology) constraintsOf(pod *corev1.Pod, nodeConstraints *NodeConstraints, exclusive []exclusiveUse, key *keyBuffer) *InterPodConstraints {
	ports := HostPorts(pod)
	t.writeConstraintsKey(pod, nodeConstraints, key)
	key.number(len(ports))
	for i := range ports {
		key.message(&ports[i])
	}
	for _, use := range exclusive {
		key.text(use.what)
	}
	if interPod := t.interPod[string(*key)]; interPod != nil {
		return interPod
	}
	interPod := &InterPodConstraints{example: pod}
	t.interPod[string(*key)] = interPod
	t.addAffinity(interPod, pod)
	t.addAntiAffinity(interPod, pod)
	t.addSpread(interPod, pod, nodeConstraints)
	t.addHostPorts(interPod, ports)
	for _, use := range exclusive {
		topologyKey := keyNode
		if use.clusterWide {
			topologyKey = keyCluster
		}
		counter, _ := t.counter("use "+use.what, topologyKey, Reason{Code: "volume-in-use", Message: "needs " + use.what + ", which another pod holds"})
		interPod.countedIn = append(interPod.countedIn, counter)
		interPod.conflicts = append(interPod.conflicts, counter)
	}
	return interPod
}

func (t *topology) writeConstraintsKey(pod *corev1.Pod, nodeConstraints *NodeConstraints, key *keyBuffer) {
	key.reset()
	key.text(pod.Namespace)
	names := make([]string, 0, 8)
	for name := range pod.Labels {
		if t.selectorIndex.labelsInUse[name] {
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
		key.number(nodeConstraints.id)
		key.message(&pod.Spec.TopologySpreadConstraints[i])
	}
	if pod.DeletionTimestamp != nil {
		key.number(1)
	} else {
		key.number(0)
	}
}

// matchSelectors adds each pod to the counters whose selectors match it. It must run after all pods are compiled.
func (t *topology) matchSelectors() {
	for _, interPod := range t.interPod {
		for _, w := range t.selectorIndex.matching(interPod.example) {
			interPod.countedIn = append(interPod.countedIn, w.counter)
			if w.conflicts != nil {
				interPod.conflicts = append(interPod.conflicts, w.conflicts)
			}
		}
	}
}

func (c *InterPodConstraints) count(node *Node, delta int) {
	for _, counter := range c.countedIn {
		counter.add(node, delta)
	}
}

// FitsInterPod reports whether the pod's inter-pod constraints allow it on the node.
func (c *Cluster) FitsInterPod(pod *Pod, node *Node) bool {
	return c.topology.violation(pod.InterPod, node, nodeLevel|domainLevel) == nil
}

// FitsInterPodInDomain is FitsInterPod for only the constraints that span several nodes, such as a spread over zones.
func (c *Cluster) FitsInterPodInDomain(pod *Pod, node *Node) bool {
	return c.topology.violation(pod.InterPod, node, domainLevel) == nil
}

// FitsInterPodOnNode is FitsInterPod for only the constraints among one node's pods, such as host ports.
func (c *Cluster) FitsInterPodOnNode(pod *Pod, node *Node) bool {
	return c.topology.violation(pod.InterPod, node, nodeLevel) == nil
}

type constraintLevels uint8

const (
	nodeLevel constraintLevels = 1 << iota
	domainLevel
)

func (r constraintLevels) include(counter *TopologyCounter) bool {
	if counter.PerNode {
		return r&nodeLevel != 0
	}
	return r&domainLevel != 0
}

func (t *topology) violation(interPod *InterPodConstraints, node *Node, levels constraintLevels) *Reason {
	for _, counter := range interPod.conflicts {
		if levels.include(counter) && counter.inDomainOf(node) > 0 {
			return &counter.reason
		}
	}
	for _, counter := range interPod.affinity {
		if levels.include(counter) && !interPod.satisfiesAffinity(counter, node) {
			return &counter.reason
		}
	}
	for _, s := range interPod.spread {
		if levels.include(s.counter) && !s.allows(node, t.expected) {
			return &s.counter.reason
		}
	}
	return nil
}

// Unconstrained reports whether the placement of other pods can never keep this pod off a node.
func (c *InterPodConstraints) Unconstrained() bool {
	return len(c.conflicts)+len(c.affinity)+len(c.spread) == 0
}

// DependsOnOtherPods reports whether binding other pods could make this one schedulable, through affinity or spread.
func (c *InterPodConstraints) DependsOnOtherPods() bool { return len(c.affinity)+len(c.spread) > 0 }

// NeedsColocation reports whether pod affinity requires the pod to share a node with another.
func (c *InterPodConstraints) NeedsColocation() bool {
	return slices.ContainsFunc(c.affinity, func(counter *TopologyCounter) bool { return counter.PerNode })
}

// SpreadsOverHosts reports whether the pod has a required spread constraint whose domains are nodes.
func (c *InterPodConstraints) SpreadsOverHosts() bool {
	return slices.ContainsFunc(c.spread, func(s spread) bool { return s.counter.PerNode })
}

// DependsOnDomain reports whether the choice of failure domain matters: the pod has a constraint that spans several nodes, or
// is the target of such a pod affinity.
func (c *InterPodConstraints) DependsOnDomain() bool {
	wide := func(counter *TopologyCounter) bool { return !counter.PerNode }
	return slices.ContainsFunc(c.conflicts, wide) || slices.ContainsFunc(c.affinity, wide) ||
		slices.ContainsFunc(c.spread, func(s spread) bool { return wide(s.counter) }) ||
		slices.ContainsFunc(c.countedIn, func(counter *TopologyCounter) bool { return wide(counter) && counter.affinityTarget })
}

// CountedInDomain reports whether moving the pod to another failure domain would change a counter.
func (c *InterPodConstraints) CountedInDomain() bool {
	return slices.ContainsFunc(c.countedIn, func(counter *TopologyCounter) bool { return !counter.PerNode })
}

// TopologyKeys is a set of topology keys. Those past the 64th share one bit.
type TopologyKeys uint64

func topologyKeyBit(key int) TopologyKeys { return 1 << min(key, 63) }

// DomainKeys returns the keys, other than the hostname, of the constraints that the pod has or is counted in.
func (c *InterPodConstraints) DomainKeys() (keys TopologyKeys) {
	add := func(counters ...*TopologyCounter) {
		for _, counter := range counters {
			if !counter.PerNode {
				keys |= topologyKeyBit(counter.key)
			}
		}
	}
	add(c.conflicts...)
	add(c.affinity...)
	add(c.countedIn...)
	for _, s := range c.spread {
		add(s.counter)
	}
	return keys
}

// SameDomain reports whether two nodes have the same value for each of the keys.
func (keys TopologyKeys) SameDomain(a, b *Node) bool {
	for key := range a.domains {
		if keys&topologyKeyBit(key) != 0 && a.domains[key] != b.domains[key] {
			return false
		}
	}
	return true
}

// ConflictsOnNode reports whether another pod on a node can keep this one off it, through anti-affinity or a host port.
func (c *InterPodConstraints) ConflictsOnNode() bool {
	return slices.ContainsFunc(c.conflicts, func(counter *TopologyCounter) bool { return counter.PerNode })
}

// InteractsOnNode reports whether having the other pod on a node can decide whether this one fits there.
func (c *InterPodConstraints) InteractsOnNode(other *InterPodConstraints) bool {
	return slices.ContainsFunc(other.countedIn, func(counter *TopologyCounter) bool {
		return counter.PerNode && (slices.Contains(c.conflicts, counter) || slices.Contains(c.affinity, counter))
	})
}

// HasAffinityTo reports whether the other pod matches this one's required pod affinity.
func (c *InterPodConstraints) HasAffinityTo(other *InterPodConstraints) bool {
	return len(c.affinity) > 0 && slices.Contains(other.countedIn, c.affinity[0])
}

// NodeLimit allows a pod on a node only while the counter's value for that node is at most Others.
type NodeLimit struct {
	Counter *TopologyCounter
	Others  int
}

// NodeLimits returns the pod's per-node constraints in a form for bin packing, and the per-node counters that include it. A
// spread constraint counts only the pods that have it, since the pods without it can always be bound afterwards.
func (c *InterPodConstraints) NodeLimits() (limits []NodeLimit, countedIn []*TopologyCounter) {
	for _, counter := range c.conflicts {
		if counter.PerNode {
			limits = append(limits, NodeLimit{Counter: counter})
		}
	}
	for _, counter := range c.countedIn {
		if counter.PerNode && counter.scope == nil {
			countedIn = append(countedIn, counter)
		}
	}
	for _, s := range c.spread {
		if s.counter.PerNode && s.selfMatch {
			limits = append(limits, NodeLimit{Counter: s.counter, Others: s.maxSkew - 1})
			countedIn = append(countedIn, s.counter)
		}
	}
	return limits, countedIn
}
