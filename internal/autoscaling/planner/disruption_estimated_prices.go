package planner

import (
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// keptForEstimate says which estimated price keeps a node from being traded for a cheaper machine, if one does.
func (k *shrinker) keptForEstimate(n *node) *plan.Reason {
	reason := func(machine string, g *group) *plan.Reason {
		return new(because("estimated-price", "its pods fit on no other node, and it is not replaced with a cheaper machine because the price of %s is an estimate; "+
			"give the real price in spec.machines of group %s, or on AWS let Podtide read the price lists", machine, g.Name))
	}
	if !n.mayBeTraded() {
		return nil
	}
	if n.bought.PriceEstimated {
		return reason(n.bought.Machine, n.group)
	}
	if len(k.estimated) == 0 {
		return nil
	}
	st, pods := n.standing(), k.loadOf(n.residents())
	for _, o := range k.estimated {
		if o.PricePerHour > n.price*(1-n.group.minSaving()) {
			break
		}
		if st.accepts(o) && k.holds(o, pods) {
			return reason(o.Machine, o.group)
		}
	}
	return nil
}
