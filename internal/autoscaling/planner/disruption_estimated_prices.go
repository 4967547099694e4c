package planner

import (
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// keptForEstimate returns a reason if an estimated price is what prevents replacing the node with a cheaper machine.
func (d *disruptor) keptForEstimate(n *node) *plan.Reason {
	reason := func(machine string, g *group) *plan.Reason {
		return new(because("estimated-price", "its pods fit on no other node, and it is not replaced with a cheaper machine because the price of %s is an estimate; "+
			"give the real price in spec.machines of group %s, or on AWS let Podtide read the price lists", machine, g.Name))
	}
	if !n.isReplaceable() {
		return nil
	}
	if n.offering.PriceEstimated {
		return reason(n.offering.Machine, n.group)
	}
	if len(d.estimated) == 0 {
		return nil
	}
	t, pods := n.tier(), d.summaryOf(n.reschedulablePods())
	for _, o := range d.estimated {
		if o.PricePerHour > n.price*(1-n.group.minSaving()) {
			break
		}
		if t.accepts(o) && d.optionFits(o, pods) {
			return reason(o.Machine, o.group)
		}
	}
	return nil
}
