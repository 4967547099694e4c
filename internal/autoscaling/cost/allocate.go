// Package cost divides the price of nodes among the teams whose pods request them. It is pure.
package cost

import (
	corev1 "k8s.io/api/core/v1"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Node is a node and its price. For a machine that has not registered yet, the Node is nil and the whole price is idle.
type Node struct {
	*corev1.Node
	PricePerHour float64
}

// Allocation is in dollars per hour. Teams and Idle add up to the nodes' prices.
type Allocation struct {
	// Teams has an entry for each team with a pod on one of the nodes, even if that pod requests nothing.
	Teams map[string]float64
	// Idle is the price of what no pod requests.
	Idle float64
}

// Allocate charges each pod for the share of its node's allocatable resources that it requests.
// It sums in the order of its input, so the same input always gives the same figures.
func Allocate(nodes []Node, pods []*corev1.Pod, teamOf func(*corev1.Pod) string) Allocation {
	podsOn := make(map[string][]*corev1.Pod, len(nodes))
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && !podutil.IsFinished(pod) {
			podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
		}
	}
	allocation, requests := Allocation{Teams: map[string]float64{}}, requestCache{}
	var shares []parts
	for _, node := range nodes {
		if node.Node == nil {
			allocation.Idle += node.PricePerHour
			continue
		}
		size := amountsOf(node.Status.Allocatable)
		prices := size.split(node.PricePerHour)
		var requested parts
		shares = shares[:0]
		for _, pod := range podsOn[node.Name] {
			share := size.shareOf(requests.of(pod))
			shares = append(shares, share)
			for part := range share {
				requested[part] += share[part]
			}
		}
		// The pods of an over-committed node share the price in proportion to their requests.
		for part := range prices {
			prices[part] /= max(requested[part], 1)
		}
		for i, pod := range podsOn[node.Name] {
			allocation.Teams[teamOf(pod)] += shares[i].at(prices)
		}
		allocation.Idle += max(node.PricePerHour-requested.at(prices), 0)
	}
	return allocation
}

// requestCache sums the requests only once for replicas that point at the same containers, as they do in the pod cache.
type requestCache map[containers]amounts

type containers struct {
	first, firstInit *corev1.Container
	count, initCount int
}

func (c requestCache) of(pod *corev1.Pod) amounts {
	spec := &pod.Spec
	if len(spec.Containers) == 0 || !podutil.OnlyContainersRequest(pod) {
		return amountsOf(podutil.Requests(pod))
	}
	key := containers{first: &spec.Containers[0], count: len(spec.Containers), initCount: len(spec.InitContainers)}
	if key.initCount > 0 {
		key.firstInit = &spec.InitContainers[0]
	}
	requests, known := c[key]
	if !known {
		requests = amountsOf(podutil.Requests(pod))
		c[key] = requests
	}
	return requests
}
