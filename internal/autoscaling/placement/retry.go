package placement

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The scheduler tries a refused pod again when a pod or a node changes, or else after five minutes. It can't see a reservation
// end, so Podtide must prompt it.

// refusal holds the refused pods of one class, and the nodes that the latest was refused.
type refusal struct {
	example pod
	pods    map[types.UID]types.NamespacedName
	nodes   []string
}

func (c *Cluster) refuse(object *corev1.Pod, p pod, nodes []string) {
	r := c.refusals[p.class]
	if r == nil {
		r = &refusal{pods: map[types.UID]types.NamespacedName{}}
		c.refusals[p.class] = r
	}
	r.example, r.nodes, r.pods[object.UID] = p, nodes, types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	c.refused[object.UID] = p.class
}

func (c *Cluster) forgetRefusal(uid types.UID) {
	class, refused := c.refused[uid]
	if !refused {
		return
	}
	delete(c.refused, uid)
	if delete(c.refusals[class].pods, uid); len(c.refusals[class].pods) == 0 {
		delete(c.refusals, class)
	}
}

// TakeRetries returns refused pods that would now be given a node, and forgets them. It returns one of each class, because
// binding that one makes the scheduler retry the others. Call it regularly, since it also ends overdue assumptions.
func (c *Cluster) TakeRetries(now time.Time) (due []types.NamespacedName) {
	for uid, until := range c.assumed {
		if !now.Before(until) {
			c.DeletePod(uid)
		}
	}
	for _, r := range c.refusals {
		if o := c.optionsFor(r.example, r.nodes); c.stored.InForce(now) && c.ownNode(r.example, r.nodes) == "" && o.partlyReserved == "" && len(o.unreserved)+len(o.outranked) == 0 {
			continue
		}
		for uid, name := range r.pods {
			due = append(due, name)
			c.forgetRefusal(uid)
			break
		}
	}
	return due
}
