package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// domain is one value of a topology key, such as one zone or one host.
type domain int32

const noDomain domain = -1

// The first two topology keys are not labels.
const (
	keyNode = iota
	keyCluster
)

// Tally counts some kind of pod in each domain of one topology key. Affinity, anti-affinity, spread,
// host ports and exclusive volumes are all rules about tallies.
type Tally struct {
	// ID numbers the cluster's tallies from zero.
	ID int
	// PerNode says that each node is a domain of its own.
	PerNode bool

	key int
	// sought says that some pod must run near the pods counted here.
	sought bool
	scope  *scope
	counts map[domain]int
	// lowest is the least of counts, or 0 if that is yet to be worked out.
	lowest int
	// refusal is what a pod is told when a rule about this tally turns it away.
	refusal Reason
}

func (t *Tally) add(node *Node, delta int) {
	at := node.domains[t.key]
	if at == noDomain || (t.scope != nil && !t.scope.includes(node)) {
		return
	}
	if t.counts == nil {
		t.counts = map[domain]int{}
	}
	if t.counts[at] += delta; t.counts[at] == 0 {
		delete(t.counts, at)
	}
	t.lowest = 0
}

// around counts the pods in the node's domain. A node not yet in the cluster brings its own pods with it.
func (t *Tally) around(node *Node) int {
	at := node.domains[t.key]
	if at == noDomain {
		return 0
	}
	count := t.counts[at]
	if !node.present {
		for _, pod := range node.Pods {
			if slices.Contains(pod.Ties.counted, t) {
				count++
			}
		}
	}
	return count
}

// topology holds the cluster's tallies and the domains that they count in.
type topology struct {
	keys        []string
	domains     map[string]domain
	hosts       domain
	tallies     map[string]*Tally
	scopes      []*scope
	scopesByKey map[string]*scope
	selections  selections
	ties        map[string]*Ties
	expected    []*Node
}

func newTopology(namespaces []corev1.Namespace, pods []*corev1.Pod) topology {
	return topology{
		keys:        []string{keyNode: "\x00node", keyCluster: "\x00cluster"},
		domains:     map[string]domain{},
		tallies:     map[string]*Tally{},
		scopesByKey: map[string]*scope{},
		selections:  newSelections(namespaces, pods),
		ties:        map[string]*Ties{},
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

// tally returns the tally with that identity, and whether it is new.
func (t *topology) tally(identity string, key int, refusal Reason) (tally *Tally, created bool) {
	identity = t.keys[key] + "\x00" + identity
	if tally := t.tallies[identity]; tally != nil {
		return tally, false
	}
	tally = &Tally{ID: len(t.tallies), PerNode: t.perNode(key), key: key, refusal: refusal}
	t.tallies[identity] = tally
	return tally, true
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

// Site returns a value that two nodes share if no rule wider than one node can tell them apart.
func (c *Cluster) Site(node *Node) string {
	var key keyBuffer
	for i, at := range node.domains {
		if !c.topology.perNode(i) {
			key.number(int(at))
		}
	}
	return string(key)
}
