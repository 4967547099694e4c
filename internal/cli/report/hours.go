package report

import (
	"fmt"

	"github.com/podtide/podtide/internal/cli/status"
)

func (p *Printer) hours(h status.Hours) {
	p.Section("Pinned while asleep", []string{"NODE", "WORKLOAD", "WHY"}, Rows(h.Pins, func(pin status.Pin) []string {
		return []string{pin.Node, pin.Workload, "PodDisruptionBudget " + pin.Budget + " allows no disruption of the replicas that stay; lower it, or the floor to 0"}
	}))
	p.Section("Not keeping their hours", []string{"WORKLOAD", "WHY"}, Rows(h.Warnings, func(w status.HoursWarning) []string { return []string{w.Workload, w.Message} }))
	if h.Awake+h.Asleep == 0 && h.Saved.NodeHours == 0 {
		return
	}
	p.Heading("Working hours: %d workloads awake, %d asleep.", h.Awake, h.Asleep)
	p.Table([]string{"SAVED", "NODE-HOURS", "MONEY"}, [][]string{
		{"each hour now", fmt.Sprint(h.SavedPerHour.NodeHours), Money(h.SavedPerHour.Money)},
		{"so far", fmt.Sprint(h.Saved.NodeHours), Money(h.Saved.Money)},
	})
	p.Line("  An estimate: %s.", h.Method)
}
