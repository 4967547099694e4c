package report

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/podtide/podtide/internal/cli/status"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/text"
)

func (p *Printer) hours(h status.Hours) {
	p.section("Nodes that a sleeping workload keeps running", []string{"NODE", "WORKLOAD", "WHY"}, Rows(h.BlockedNodes, func(blocked status.BlockedNode) []string {
		return []string{blocked.Node, blocked.Workload, "PodDisruptionBudget " + blocked.PDB + " allows none of the remaining replicas to be evicted; relax it, or let the workload sleep at 0 replicas"}
	}))
	hoursWarningTable.section(p, "Workloads that do not follow their working hours", h.Warnings)
	p.staysUp(h.StaysUp)
	if h.Awake+h.Asleep == 0 && h.Saved.NodeHours == 0 {
		return
	}
	p.section("Saved by working hours", []string{"WHEN", "NODE-HOURS", "MONEY"}, [][]string{
		{"per hour now", fmt.Sprint(h.SavedPerHour.NodeHours), text.Money(h.SavedPerHour.Money)},
		{"so far", fmt.Sprint(h.Saved.NodeHours), text.Money(h.Saved.Money)},
	})
	p.Line("  This is an estimate: %s.", h.Method)
}

func (p *Printer) staysUp(all []forecast.StaysUp) {
	heading := "Running on while the namespace sleeps"
	if slices.ContainsFunc(all, func(s forecast.StaysUp) bool { return s.CostPerHour != nil }) {
		total := 0.0
		for _, s := range all {
			total += ptr.Deref(s.CostPerHour, 0)
		}
		heading += ": " + text.Money(total) + " an hour"
	}
	p.section(heading, []string{"WORKLOAD", "PODS", "COST/H", "WHY"}, Rows(all, func(s forecast.StaysUp) []string {
		cost := "unknown"
		if s.CostPerHour != nil {
			cost = text.Money(*s.CostPerHour)
		}
		return []string{s.Kind + " " + s.Namespace + "/" + s.Name, fmt.Sprint(s.Pods), cost, s.Message}
	}))
}

var hoursWarningTable = groupedTable[status.HoursWarning]{
	columns:      []string{"WORKLOAD", "WHY"},
	row:          func(w status.HoursWarning) []string { return []string{w.Workload, w.Message} },
	groupKey:     func(w status.HoursWarning) any { return w.Code },
	groupColumns: []string{"WORKLOADS", "REASON", "FOR EXAMPLE"},
	groupRow: func(w status.HoursWarning, group []status.HoursWarning) []string {
		return []string{fmt.Sprint(len(group)), w.Code, w.Workload + ": " + w.Message}
	},
}
