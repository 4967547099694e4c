package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/calendar"
)

func (d *disruptor) keep(n *node, reason plan.Reason) {
	marks := plan.Marks{}
	if n.marks.KeptUntil.After(d.now) {
		marks.KeptUntil = n.marks.KeptUntil
	}
	d.keepMarked(n, reason, marks)
}

func (d *disruptor) keepMarked(n *node, reason plan.Reason, marks plan.Marks) {
	d.plan.Keep = append(d.plan.Keep, plan.Keep{Node: n.Name, Reason: reason})
	d.setMarks(n, reason, marks)
}

// setMarks adds a change of the node's marks to the plan. Podtide changes only nodes that have a NodeRequest, and in a paused
// group it only clears marks.
func (d *disruptor) setMarks(n *node, reason plan.Reason, marks plan.Marks) {
	if n.group.Spec.Paused {
		marks = plan.Marks{}
	}
	if n.request != nil && !marks.AreOn(n.object) {
		d.plan.Marks = append(d.plan.Marks, plan.MarkChange{Node: n.object, Request: n.request, Marks: marks, Reason: reason})
	}
}

func (d *disruptor) remove(n *node, reason plan.Reason, marks plan.Marks) {
	d.plan.Remove = append(d.plan.Remove, plan.Removal{Node: n.Name, Reason: reason, Group: n.group.Name, PricePerHour: n.price, Paused: n.group.Spec.Paused})
	d.setMarks(n, reason, marks)
}

// unneeded returns the marks of a node that could be removed. The wait restarts when the node becomes empty or stops being
// empty.
func (d *disruptor) unneeded(n *node, code string) plan.Marks {
	marks := plan.Marks{UnneededSince: n.marks.UnneededSince, For: code}
	if marks.UnneededSince.IsZero() || (n.marks.For == plan.CodeEmpty) != (code == plan.CodeEmpty) {
		marks.UnneededSince = d.now
	}
	return marks
}

func (d *disruptor) cordoned(n *node, code string) plan.Marks {
	marks := d.unneeded(n, code)
	marks.DrainingSince = d.now
	return marks
}

// command is one proposed disruption: the nodes to remove, their pods, and any machines to launch in their place.
type command struct {
	nodes        []*node
	pods         []*scheduling.Pod
	replacements []*node
	risk         risk
	reason       plan.Reason
}

// commit adds the command to the plan if its waiting period is over and the disruption budgets allow it. Otherwise the nodes
// are kept for now, but their pods' new placements stay reserved, so that all waiting commands can succeed together.
func (d *disruptor) commit(cmd command) {
	code := cmd.reason.Code
	if reason := d.whyPostponed(cmd); reason != nil {
		for _, n := range slices.Concat(cmd.nodes, cmd.replacements) {
			n.postponed = true
		}
		for _, n := range cmd.nodes {
			d.keepMarked(n, *reason, d.unneeded(n, code))
		}
		return
	}
	for _, n := range cmd.nodes {
		for _, replacement := range cmd.replacements {
			replacement.replaces = append(replacement.replaces, n.Name)
			replacement.paused = n.group.Spec.Paused
		}
		if code != plan.CodeEmpty {
			d.budgetUsed[n.group]++
		}
		if !d.skipsWaits(n.group) {
			d.movesInFlight.add(cmd.risk)
			if cmd.risk.tight {
				n.group.attempts = new(d.nextAttempt(n.group))
			}
		}
		if len(cmd.replacements) > 0 {
			d.remove(n, cmd.reason, d.unneeded(n, code))
		} else {
			d.remove(n, cmd.reason, d.cordoned(n, code))
		}
	}
}

func (d *disruptor) whyPostponed(cmd command) *plan.Reason {
	var due time.Time
	for _, n := range cmd.nodes {
		due = latest(due, d.dueAt(n, cmd.reason.Code))
	}
	if due.After(d.now) {
		d.requeueAt(due)
		return new(because(codeWaiting, "%s; will be removed at %s if nothing changes", cmd.reason.Message, timestamp(due)))
	}
	for _, n := range cmd.nodes {
		if overBudget := d.overDisruptionBudget(n.group, d.budgetUsed); overBudget != nil && cmd.reason.Code != plan.CodeEmpty {
			return new(because(overBudget.Code, "%s; but %s", cmd.reason.Message, overBudget.Message))
		}
	}
	if g := cmd.nodes[0].group; cmd.reason.Code == plan.CodeReplaced && d.growing[g] && !d.skipsWaits(g) {
		return new(because(codeWaiting, "%s; will be removed once the new machines of group %s are ready", cmd.reason.Message, g.Name))
	}
	if d.movesInFlight.conflictsWith(cmd.risk) && !d.skipsWaits(cmd.nodes[0].group) {
		return new(because(codeWaiting, "%s; will be removed after another drain that needs the same free capacity", cmd.reason.Message))
	}
	return nil
}

func (d *disruptor) dueAt(n *node, code string) time.Time {
	scaleDown, since := &n.group.Spec.ScaleDown, d.unneeded(n, code).UnneededSince
	switch {
	case d.skipsWaits(n.group):
		return time.Time{}
	case code == plan.CodeEmpty:
		return since.Add(scaleDown.EmptyAfter.Or(30 * time.Second))
	case code == plan.CodeExpired:
		return n.group.cooldownEnd(d.now)
	}
	underusedAfter := n.group.underusedAfter()
	return latest(since.Add(underusedAfter), n.object.CreationTimestamp.Add(scaleDown.MinNodeAge.Or(underusedAfter)), n.group.cooldownEnd(d.now))
}

// skipsWaits reports whether waiting periods count as over. They do in a paused group, whose nodes get no marks to count from.
func (d *disruptor) skipsWaits(g *group) bool { return d.snapshot.FromFiles || g.Spec.Paused }

func (g *group) underusedAfter() time.Duration {
	return g.Spec.ScaleDown.UnderusedAfter.Or(10 * time.Minute)
}

// cooldownEnd ignores a lastMove in the future, which is left when the clock is set back.
func (g *group) cooldownEnd(now time.Time) time.Time {
	if g.Status.LastMove == nil || g.Status.LastMove.After(now) {
		return time.Time{}
	}
	return g.Status.LastMove.Add(g.Spec.ScaleDown.Cooldown.Or(g.underusedAfter() / 10))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// overDisruptionBudget says why no more of the group's nodes may be drained now. Where waits are skipped, only a budget of zero
// blocks, since any other would only delay the drain.
func (d *disruptor) overDisruptionBudget(g *group, inUse map[*group]int) *plan.Reason {
	switch allowed := d.allowedDisruptions(g); {
	case allowed == 0:
		return new(because(codeDisruptionBudget, "the disruption budget of group %s allows no node to be disrupted now (scaleDown.budgets)", g.Name))
	case inUse[g] >= allowed && !d.skipsWaits(g):
		return new(because(codeDisruptionBudget, "the disruption budget of group %s allows only %d at a time (scaleDown.budgets)", g.Name, allowed))
	}
	return nil
}

func (d *disruptor) allowedDisruptions(g *group) int {
	var applying []intstr.IntOrString
	for _, budget := range g.Spec.ScaleDown.Budgets {
		if budget.During == "" || d.mayBeAwake(string(budget.During)) {
			applying = append(applying, budget.Nodes)
		}
	}
	if len(applying) == 0 {
		applying = append(applying, intstr.FromString("10%"))
	}
	size := len(g.nodes) - g.orphans
	allowed := size
	for i := range applying {
		// A value that cannot be parsed counts as zero.
		nodes, _ := intstr.GetScaledValueFromIntOrPercent(&applying[i], size, true)
		allowed = min(allowed, nodes)
	}
	return allowed
}

// mayBeAwake is also true for a Schedule that is missing or invalid, so that a typo never lifts a disruption budget.
func (d *disruptor) mayBeAwake(schedule string) bool {
	if awake, known := d.awake[schedule]; known {
		return awake
	}
	d.awake[schedule] = true
	for i := range d.snapshot.Schedules {
		if d.snapshot.Schedules[i].Name != schedule {
			continue
		}
		if hours, err := calendar.New(d.snapshot.Schedules[i].Spec); err == nil {
			state, nextChange := hours.At(d.now)
			d.requeueAt(nextChange)
			d.awake[schedule] = state == v1alpha1.StateAwake
		}
	}
	return d.awake[schedule]
}
