package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/text"
)

const (
	unschedulableTitle = "Pending pods that no new node would help"
	overdueTitle       = "Overdue nodes: older than maxAge, and not being replaced"
	driftedTitle       = "Drifted nodes, which no longer match their group"
	shortfallTitle     = "Groups below their minSize or spare capacity"
)

// Plan writes the result of `podtide plan`.
func (p *Printer) Plan(planned *forecast.Result) {
	scheduled, cost := withWorkingHours(planned.Workloads), planned.CostPerHour
	p.Heading("%d to launch, %d to remove. Cost per hour: %s now, %s after.", len(planned.Launch), len(planned.Remove), text.Money(cost.Before), text.Money(cost.After))
	p.Line("Cost per month at those rates: %s now, %s after.", text.Monthly(cost.Before), text.Monthly(cost.After))
	if len(planned.Unmanaged) > 0 {
		p.Line("In no NodeGroup, so left alone and not in those costs: %s (%s).", text.Count(len(planned.Unmanaged), "node"), text.List(planned.Unmanaged))
	}
	if len(scheduled) > 0 {
		asleep := count(scheduled, func(w forecast.Workload) bool { return w.State == v1alpha1.StateAsleep })
		p.hoursTotals(len(scheduled)-asleep, asleep)
	}
	p.problemTotals(planned.Unschedulable, planned.Overdue, planned.Drifted)

	workloadTable.section(p, "Working hours", scheduled)
	p.staysUp(planned.StaysUp)
	launchTable.section(p, "Launch", planned.Launch)
	removalTable.section(p, "Remove", planned.Remove)
	moveTable.section(p, "Move pods", planned.Move)
	keepTable.section(p, "Keep", planned.Keep)
	overdueTable.section(p, overdueTitle, planned.Overdue)
	driftedTable.section(p, driftedTitle, planned.Drifted)
	unschedulableTable.section(p, unschedulableTitle, planned.Unschedulable)
	p.section(shortfallTitle, []string{"GROUP", "WHY"}, Rows(planned.Shortfalls, shortfallRow))
}

func (p *Printer) hoursTotals(awake, asleep int) {
	p.Line("Working hours: %s awake, %d asleep.", text.Count(awake, "workload"), asleep)
}

func (p *Printer) problemTotals(unschedulable []plan.Unschedulable, overdue []plan.Overdue, drifted []plan.Drifted) {
	if len(unschedulable) > 0 {
		p.Line("No new node would help %s.", text.Count(len(unschedulable), "pending pod"))
	}
	if len(overdue) > 0 {
		p.Line("Overdue for replacement: %s.", text.Count(len(overdue), "node"))
	}
	if len(drifted) > 0 {
		p.Line("Drifted: %s.", text.Count(len(drifted), "node"))
	}
}

var workloadTable = groupedTable[forecast.Workload]{
	columns: []string{"WORKLOAD", "STATE", "REPLICAS", "NEXT CHANGE", "WHY"},
	row: func(w forecast.Workload) []string {
		return []string{workloadTitle(w), string(w.State), fmt.Sprint(w.Replicas), text.Time(w.NextChange, w.Zone), w.Message}
	},
	groupKey:     func(w forecast.Workload) any { return [...]any{w.State, text.Time(w.NextChange, w.Zone), w.Message} },
	groupColumns: []string{"WORKLOADS", "STATE", "REPLICAS", "NEXT CHANGE", "FOR EXAMPLE", "WHY"},
	groupRow: func(w forecast.Workload, group []forecast.Workload) []string {
		replicas := sum(group, func(w forecast.Workload) int { return int(w.Replicas) })
		return []string{fmt.Sprint(len(group)), string(w.State), fmt.Sprint(replicas), text.Time(w.NextChange, w.Zone), w.Namespace + "/" + w.Name, w.Message}
	},
}

var launchTable = groupedTable[plan.Launch]{
	columns: []string{"GROUP", "MACHINE", "ZONE", "CAPACITY", "PRICE/H", "WHY"},
	row: func(l plan.Launch) []string {
		return []string{l.Group, l.Machine, l.Zone, string(l.CapacityType), text.Money(l.PricePerHour), withPauseNote(l.Message, l.Paused)}
	},
	groupKey:     func(l plan.Launch) any { return [...]any{l.Group, l.Machine, l.CapacityType, l.Code, l.Paused} },
	groupColumns: []string{"MACHINES", "GROUP", "MACHINE", "CAPACITY", "PODS", "COST/H", "REASON"},
	groupRow: func(l plan.Launch, group []plan.Launch) []string {
		pods, cost := sum(group, func(l plan.Launch) int { return len(l.Pods) }), sum(group, func(l plan.Launch) float64 { return l.PricePerHour })
		return []string{fmt.Sprint(len(group)), l.Group, l.Machine, string(l.CapacityType), fmt.Sprint(pods), text.Money(cost), withPauseNote(l.Code, l.Paused)}
	},
}

var removalTable = groupedTable[plan.Removal]{
	columns: []string{"NODE", "GROUP", "PRICE/H", "WHY"},
	row: func(r plan.Removal) []string {
		return []string{r.Node, r.Group, text.Money(r.PricePerHour), withPauseNote(r.Message, r.Paused)}
	},
	groupKey:     func(r plan.Removal) any { return [...]any{r.Group, r.Code, r.Paused} },
	groupColumns: []string{"NODES", "GROUP", "COST/H", "REASON", "FOR EXAMPLE"},
	groupRow: func(r plan.Removal, group []plan.Removal) []string {
		cost := sum(group, func(r plan.Removal) float64 { return r.PricePerHour })
		return []string{fmt.Sprint(len(group)), r.Group, text.Money(cost), r.Code, r.Node + ": " + withPauseNote(r.Message, r.Paused)}
	},
}

var moveTable = groupedTable[plan.Move]{
	columns: []string{"NODE", "PODS", "WHY"},
	row: func(m plan.Move) []string {
		return []string{m.Node, strings.Join(m.Pods, ","), withPauseNote(m.Message, m.Paused)}
	},
	groupKey:     func(m plan.Move) any { return [...]any{m.Code, m.Paused} },
	groupColumns: []string{"NODES", "PODS", "REASON", "FOR EXAMPLE"},
	groupRow: func(m plan.Move, group []plan.Move) []string {
		pods := sum(group, func(m plan.Move) int { return len(m.Pods) })
		return []string{fmt.Sprint(len(group)), fmt.Sprint(pods), m.Code, m.Node + ": " + withPauseNote(m.Message, m.Paused)}
	},
}

var keepTable = groupedTable[plan.Keep]{
	columns:      []string{"NODE", "WHY"},
	row:          func(k plan.Keep) []string { return []string{k.Node, k.Message} },
	groupKey:     func(k plan.Keep) any { return k.Code },
	groupColumns: []string{"NODES", "REASON", "FOR EXAMPLE"},
	groupRow: func(k plan.Keep, group []plan.Keep) []string {
		return []string{fmt.Sprint(len(group)), k.Code, k.Node + ": " + k.Message}
	},
}

var overdueTable = groupedTable[plan.Overdue]{
	columns: []string{"NODE", "GROUP", "SINCE", "DEADLINE", "WHY"},
	row: func(o plan.Overdue) []string {
		return []string{o.Node, o.Group, text.Time(o.Since, time.UTC), cmp.Or(text.Time(o.Deadline, time.UTC), "none"), o.Message}
	},
	groupKey:     func(o plan.Overdue) any { return [...]any{o.Group, o.Code} },
	groupColumns: []string{"NODES", "GROUP", "REASON", "FOR EXAMPLE"},
	groupRow: func(o plan.Overdue, group []plan.Overdue) []string {
		return []string{fmt.Sprint(len(group)), o.Group, o.Code, o.Node + ": " + o.Message}
	},
}

var driftedTable = groupedTable[plan.Drifted]{
	columns:      []string{"NODE", "GROUP", "WHY"},
	row:          func(d plan.Drifted) []string { return []string{d.Node, d.Group, d.Reason} },
	groupKey:     func(d plan.Drifted) any { return [...]any{d.Group, d.Reason} },
	groupColumns: []string{"NODES", "GROUP", "FOR EXAMPLE", "WHY"},
	groupRow: func(d plan.Drifted, group []plan.Drifted) []string {
		return []string{fmt.Sprint(len(group)), d.Group, d.Node, d.Reason}
	},
}

var unschedulableTable = groupedTable[plan.Unschedulable]{
	columns:      []string{"POD", "WHY"},
	row:          func(u plan.Unschedulable) []string { return []string{u.Pod, u.Message} },
	groupKey:     func(u plan.Unschedulable) any { return u.Message },
	groupColumns: []string{"PODS", "FOR EXAMPLE", "WHY"},
	groupRow: func(u plan.Unschedulable, group []plan.Unschedulable) []string {
		return []string{fmt.Sprint(len(group)), u.Pod, u.Message}
	},
}

func shortfallRow(s plan.Shortfall) []string { return []string{s.Group, s.Message} }

func withWorkingHours(workloads []forecast.Workload) []forecast.Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w forecast.Workload) bool { return w.Code == string(hours.CodeNoSchedule) })
}

func workloadTitle(w forecast.Workload) string { return w.Kind + " " + w.Namespace + "/" + w.Name }

func withPauseNote(message string, paused bool) string {
	if paused {
		return message + " (not done: the group is paused)"
	}
	return message
}
