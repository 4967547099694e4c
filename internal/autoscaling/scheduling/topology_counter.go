package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// domain is one value of a topology key, such as one zone or one host.
type domain int32

const noDomain domain = -1

// The first two topology keys are not labels: keyNode has a domain for each node, and keyCluster one for the whole cluster.
const (
	keyNode = iota
	keyCluster
)

// TopologyCounter counts matching pods in each domain of one topology key, such as the pods with app=web in each zone. Every
// inter-pod constraint is a condition on one of these counts.
type TopologyCounter struct {
	// ID numbers the cluster's counters from zero.
	ID int
	// PerNode means that each node is its own domain.
	PerNode bool

	key int
	// affinityTarget means that some pod has a required affinity to the pods counted here.
	affinityTarget bool
	scope          *spreadScope
	counts         map[domain]int
	// domainsWith counts, for a spread constraint, the domains that have each count. There are far fewer counts than hosts.
	domainsWith map[int]int
	// cachedMinimum is the lowest of counts, or 0 if it must be computed again.
	cachedMinimum int
	// reason is reported for a pod that violates a constraint on this counter.
	reason Reason
}

func (t *TopologyCounter) add(node *Node, delta int) {
	at := node.domains[t.key]
	if at == noDomain || (t.scope != nil && !t.scope.includes(node)) {
		return
	}
	if t.counts == nil {
		t.counts, t.domainsWith = map[domain]int{}, map[int]int{}
	}
	before := t.counts[at]
	addCount(t.counts, at, delta)
	if t.scope != nil {
		addCount(t.domainsWith, before, -1)
		addCount(t.domainsWith, before+delta, 1)
		delete(t.domainsWith, 0)
		t.cachedMinimum = 0
	}
}

// addCount keeps zeros out of the map, so that its length is the number of keys with a count.
func addCount[K comparable](counts map[K]int, key K, delta int) {
	if counts[key] += delta; counts[key] == 0 {
		delete(counts, key)
	}
}

// inDomainOf returns the count in the node's domain. For a node that is not in the cluster yet, it adds the node's own pods.
func (t *TopologyCounter) inDomainOf(node *Node) int {
	at := node.domains[t.key]
	if at == noDomain {
		return 0
	}
	count := t.counts[at]
	if !node.inCluster {
		for _, pod := range node.Pods {
			if slices.Contains(pod.InterPod.countedIn, t) {
				count++
			}
		}
	}
	return count
}

// topology holds the cluster's counters and the domains that they count in.
type topology struct {
	keys          []string
	domains       map[string]domain
	hosts         domain
	counters      map[string]*TopologyCounter
	scopes        []*spreadScope
	scopesByKey   map[string]*spreadScope
	selectorIndex selectorIndex
	interPod      map[string]*InterPodConstraints
	expected      []*Node
}

func newTopology(namespaces []corev1.Namespace, pods []*corev1.Pod) topology {
	return topology{
		keys:          []string{keyNode: "\x00node", keyCluster: "\x00cluster"},
		domains:       map[string]domain{},
		counters:      map[string]*TopologyCounter{},
		scopesByKey:   map[string]*spreadScope{},
		selectorIndex: newSelectorIndex(namespaces, pods),
		interPod:      map[string]*InterPodConstraints{},
	}
}

func (t *topology) keyFor(label string) int {
	key := slices.Index(t.keys, label)
	if key < 0 {
		key = len(t.keys)
		t.keys = append(t.keys, label)
	}
	return key
}

func (t *topology) perNode(key int) bool {
	return key == keyNode || t.keys[key] == corev1.LabelHostname
}

// counter returns the counter with that identity, creating it if needed.
func (t *topology) counter(identity string, key int, reason Reason) (counter *TopologyCounter, created bool) {
	identity = t.keys[key] + "\x00" + identity
	if counter := t.counters[identity]; counter != nil {
		return counter, false
	}
	counter = &TopologyCounter{ID: len(t.counters), PerNode: t.perNode(key), key: key, reason: reason}
	t.counters[identity] = counter
	return counter, true
}

func (t *topology) newDomain() domain {
	t.hosts++
	return t.hosts
}

func (t *topology) domainsOf(node *corev1.Node) []domain {
	domains := make([]domain, len(t.keys))
	domains[keyNode] = t.newDomain()
	for key := keyCluster + 1; key < len(t.keys); key++ {
		value, labelled := node.Labels[t.keys[key]]
		if !labelled {
			domains[key] = noDomain
			continue
		}
		if _, known := t.domains[value]; !known {
			t.domains[value] = t.newDomain()
		}
		domains[key] = t.domains[value]
	}
	return domains
}

func (t *topology) withNewHost(template []domain) []domain {
	domains := slices.Clone(template)
	for key := range domains {
		if t.perNode(key) {
			domains[key] = t.newDomain()
		}
	}
	return domains
}

// FailureDomain identifies the node's values for all topology keys in use, other than the hostname. Usually that is just its
// zone. Constraints that span several nodes treat all nodes in one failure domain alike.
func (c *Cluster) FailureDomain(node *Node) string {
	var key keyBuffer
	for i, at := range node.domains {
		if !c.topology.perNode(i) {
			key.number(int(at))
		}
	}
	return string(key)
}
