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

func (k *shrinker) keep(n *node, reason plan.Reason) {
	marks := plan.Marks{}
	if n.marks.KeptUntil.After(k.now) {
		marks.KeptUntil = n.marks.KeptUntil
	}
	k.keepMarked(n, reason, marks)
}

func (k *shrinker) keepMarked(n *node, reason plan.Reason, marks plan.Marks) {
	k.plan.Keep = append(k.plan.Keep, plan.Keep{Node: n.Name, Reason: reason})
	k.mark(n, reason, marks)
}

// mark asks for a change to the node. Only a node with a request is Podtide's to change, and in a paused group
// the only change is to take marks away.
func (k *shrinker) mark(n *node, reason plan.Reason, marks plan.Marks) {
	if n.group.Spec.Paused {
		marks = plan.Marks{}
	}
	if n.request != nil && !marks.AreOn(n.object) {
		k.plan.Marks = append(k.plan.Marks, plan.MarkChange{Node: n.object, Request: n.request, Marks: marks, Reason: reason})
	}
}

func (k *shrinker) remove(n *node, reason plan.Reason, marks plan.Marks) {
	k.plan.Remove = append(k.plan.Remove, plan.Removal{Node: n.Name, Reason: reason, Group: n.group.Name, PricePerHour: n.price, Paused: n.group.Spec.Paused})
	k.mark(n, reason, marks)
}

// unneeded returns the marks of a node that could go. Its wait starts again when it becomes empty, or stops being so.
func (k *shrinker) unneeded(n *node, code string) plan.Marks {
	marks := plan.Marks{UnneededSince: n.marks.UnneededSince, For: code}
	if marks.UnneededSince.IsZero() || (n.marks.For == plan.CodeEmpty) != (code == plan.CodeEmpty) {
		marks.UnneededSince = k.now
	}
	return marks
}

func (k *shrinker) cordoned(n *node, code string) plan.Marks {
	marks := k.unneeded(n, code)
	marks.DrainingSince = k.now
	return marks
}

// departure is some vacated nodes, their pods, and the machines planned in their place.
type departure struct {
	nodes  []*node
	pods   []*scheduling.Pod
	bought []*node
	risk   risk
	reason plan.Reason
}

// depart removes the nodes if it is time and their groups' budgets allow. Otherwise they are kept for now, and the room
// found for their pods stays spoken for, so that the nodes which are waiting can all go in the end.
func (k *shrinker) depart(d departure) {
	code := d.reason.Code
	if hold := k.whyNotYet(d); hold != nil {
		for _, n := range d.bought {
			n.postponed = true
		}
		for _, n := range d.nodes {
			k.keepMarked(n, *hold, k.unneeded(n, code))
		}
		return
	}
	for _, n := range d.nodes {
		for _, replacement := range d.bought {
			replacement.replaces = append(replacement.replaces, n.Name)
			replacement.paused = n.group.Spec.Paused
		}
		if code != plan.CodeEmpty {
			k.claimed[n.group]++
		}
		if !k.waitsAreOver(n.group) {
			k.traffic.add(d.risk)
			if d.risk.tight {
				n.group.attempts = new(k.attempt(n.group))
			}
		}
		if len(d.bought) > 0 {
			k.remove(n, d.reason, k.unneeded(n, code))
		} else {
			k.remove(n, d.reason, k.cordoned(n, code))
		}
	}
}

func (k *shrinker) whyNotYet(d departure) *plan.Reason {
	var due time.Time
	for _, n := range d.nodes {
		due = latest(due, k.dueAt(n, d.reason.Code))
	}
	if due.After(k.now) {
		k.lookAgainAt(due)
		return new(because(codeWaiting, "%s; will be removed at %s if nothing changes", d.reason.Message, timestamp(due)))
	}
	for _, n := range d.nodes {
		if refusal := k.overBudget(n.group, k.claimed); refusal != nil && d.reason.Code != plan.CodeEmpty {
			return new(because(refusal.Code, "%s; but %s", d.reason.Message, refusal.Message))
		}
	}
	if g := d.nodes[0].group; d.reason.Code == plan.CodeReplaced && k.growing[g] && !k.waitsAreOver(g) {
		return new(because(codeWaiting, "%s; will be removed once the new machines of group %s are ready", d.reason.Message, g.Name))
	}
	if k.traffic.crosses(d.risk) && !k.waitsAreOver(d.nodes[0].group) {
		return new(because(codeWaiting, "%s; will be removed after another drain that needs the same free capacity", d.reason.Message))
	}
	return nil
}

func (k *shrinker) dueAt(n *node, code string) time.Time {
	scaleDown, since := &n.group.Spec.ScaleDown, k.unneeded(n, code).UnneededSince
	switch {
	case k.waitsAreOver(n.group):
		return time.Time{}
	case code == plan.CodeEmpty:
		return since.Add(scaleDown.EmptyAfter.Or(30 * time.Second))
	case code == plan.CodeExpired:
		return n.group.cooledAt(k.now)
	}
	underusedAfter := n.group.underusedAfter()
	return latest(since.Add(underusedAfter), n.object.CreationTimestamp.Add(scaleDown.MinNodeAge.Or(underusedAfter)), n.group.cooledAt(k.now))
}

// waitsAreOver is true of a paused group too, whose nodes get no marks to count from.
func (k *shrinker) waitsAreOver(g *group) bool { return k.snapshot.FromFiles || g.Spec.Paused }

func (g *group) underusedAfter() time.Duration {
	return g.Spec.ScaleDown.UnderusedAfter.Or(10 * time.Minute)
}

// cooledAt ignores a move that is dated after now, as it is once the clock has been set back.
func (g *group) cooledAt(now time.Time) time.Time {
	if g.Status.LastMove == nil || g.Status.LastMove.After(now) {
		return time.Time{}
	}
	return g.Status.LastMove.Add(g.Spec.ScaleDown.Cooldown.Or(g.underusedAfter() / 10))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// overBudget says why no more of the group's nodes may have their pods moved now. Waiting one's turn is a waiting period.
func (k *shrinker) overBudget(g *group, inUse map[*group]int) *plan.Reason {
	switch allowed := k.allowance(g); {
	case allowed == 0:
		return new(because(codeBudget, "the disruption budget of group %s allows no node to be disrupted now (scaleDown.budgets)", g.Name))
	case inUse[g] >= allowed && !k.waitsAreOver(g):
		return new(because(codeBudget, "the disruption budget of group %s allows only %d at a time (scaleDown.budgets)", g.Name, allowed))
	}
	return nil
}

func (k *shrinker) allowance(g *group) int {
	var applying []intstr.IntOrString
	for _, budget := range g.Spec.ScaleDown.Budgets {
		if budget.During == "" || k.mayBeAwake(string(budget.During)) {
			applying = append(applying, budget.Nodes)
		}
	}
	if len(applying) == 0 {
		applying = append(applying, intstr.FromString("10%"))
	}
	size := len(g.nodes) - g.orphans
	allowed := size
	for i := range applying {
		// One that cannot be read counts as zero.
		nodes, _ := intstr.GetScaledValueFromIntOrPercent(&applying[i], size, true)
		allowed = min(allowed, nodes)
	}
	return allowed
}

func (k *shrinker) mayBeAwake(schedule string) bool {
	if awake, known := k.awake[schedule]; known {
		return awake
	}
	k.awake[schedule] = true
	for i := range k.snapshot.Schedules {
		if k.snapshot.Schedules[i].Name != schedule {
			continue
		}
		if hours, err := calendar.New(k.snapshot.Schedules[i].Spec); err == nil {
			state, nextChange := hours.At(k.now)
			k.lookAgainAt(nextChange)
			k.awake[schedule] = state == v1alpha1.StateAwake
		}
	}
	return k.awake[schedule]
}
