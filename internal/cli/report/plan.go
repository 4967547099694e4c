package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/hours"
)

// Plan writes a preview.
func (p *Printer) Plan(planned *forecast.Preview) {
	scheduled := slices.DeleteFunc(slices.Clone(planned.Workloads), func(w forecast.Workload) bool { return w.Code == string(hours.CodeNoSchedule) })
	p.Section("Working hours", []string{"WORKLOAD", "STATE", "REPLICAS", "NEXT CHANGE", "WHY"}, Rows(scheduled, func(w forecast.Workload) []string {
		return []string{w.Kind + " " + w.Namespace + "/" + w.Name, string(w.State), fmt.Sprint(w.Replicas), Time(w.NextChange), w.Message}
	}))
	p.Section("Launch", []string{"GROUP", "MACHINE", "ZONE", "CAPACITY", "PRICE/H", "WHY"}, Rows(planned.Launch, func(l plan.Launch) []string {
		return []string{l.Group, l.Machine, l.Zone, string(l.CapacityType), Money(l.PricePerHour), paused(l.Message, l.Paused)}
	}))
	p.Section("Remove", []string{"NODE", "GROUP", "PRICE/H", "WHY"}, Rows(planned.Remove, func(r plan.Removal) []string {
		return []string{r.Node, r.Group, Money(r.PricePerHour), paused(r.Message, r.Paused)}
	}))
	p.Section("Move pods", []string{"NODE", "PODS", "WHY"}, Rows(planned.Move, func(m plan.Move) []string {
		return []string{m.Node, strings.Join(m.Pods, ","), paused(m.Message, m.Paused)}
	}))
	p.Section("Keep", []string{"NODE", "WHY"}, Rows(planned.Keep, func(k plan.Keep) []string { return []string{k.Node, k.Message} }))
	p.overdue(planned.Overdue)
	p.unschedulable(planned.Unschedulable)
	p.Section("Groups that fall short", []string{"GROUP", "WHY"}, Rows(planned.Shortfalls, shortfallRow))
	p.Heading("%d to launch, %d to remove. Cost per hour: %s now, %s after.", len(planned.Launch), len(planned.Remove), Money(planned.CostPerHour.Before), Money(planned.CostPerHour.After))
}

func (p *Printer) unschedulable(pods []plan.Unschedulable) {
	p.Section("No node would help", []string{"POD", "WHY"}, Rows(pods, func(u plan.Unschedulable) []string { return []string{u.Pod, u.Message} }))
}

const overdueTitle = "Overdue: older than maxAge, and not being replaced"

func (p *Printer) overdue(nodes []plan.Overdue) {
	p.Section(overdueTitle, []string{"NODE", "GROUP", "SINCE", "DEADLINE", "WHY"}, Rows(nodes, overdueRow))
}

func overdueRow(o plan.Overdue) []string {
	return []string{o.Node, o.Group, Time(o.Since), cmp.Or(Time(o.Deadline), "none"), o.Message}
}

func shortfallRow(s plan.Shortfall) []string { return []string{s.Group, s.Message} }

func paused(message string, isPaused bool) string {
	if isPaused {
		return message + " (not done: the group is paused)"
	}
	return message
}

// Time spells a time in UTC, and the zero time as "".
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
