package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/forecast/savings"
	"github.com/podtide/podtide/internal/text"
)

const (
	furtherTitle  = "Further savings, each with a risk of its own. They overlap, so don't add them up"
	blockersTitle = "What blocks more"
	idleGPUsTitle = "Idle GPUs. A Schedule with spec.idle puts such workloads to sleep"
	idleRow       = "(idle capacity)"
)

var stepTitles = map[string]string{
	savings.StepConsolidation: "consolidation", savings.StepMachineTypes: "machine types", savings.StepWorkingHours: "working hours",
	savings.StepSpot: "spot", savings.StepRightSizing: "right-sizing",
}

// Savings writes the result of `podtide savings`.
func (p *Printer) Savings(r *savings.Report) {
	total, saved := r.PerMonth, r.PerMonth.Today-r.PerMonth.After
	p.Heading("This cluster costs %s a month. Podtide would save %s of that (%s).", text.Money(total.Today), text.Money(saved), share(saved, total.Today))
	if len(r.Unpriced) > 0 {
		p.Line("That leaves out %s with no known price: %s.", text.Count(len(r.Unpriced), "node"), text.List(r.Unpriced))
	}
	p.Line("")
	rows, left := [][]string{{"today", " ", text.Money(total.Today), nodesToday(r)}}, total.Today
	for _, step := range r.Steps {
		left -= step.Saves
		rows = append(rows, []string{stepTitles[step.Name], text.Money(step.Saves), text.Money(left), step.Detail})
	}
	p.Table([]string{"STEP", "SAVES", "PER MONTH", "HOW"}, append(rows, []string{"after", text.Money(saved), text.Money(total.After), nodesAfter(r)}))

	p.section(furtherTitle, []string{"CHANGE", "SAVES", "WHEN"}, Rows(r.Further, furtherRow))
	if len(r.Blocked) > 0 {
		p.Heading(blockersTitle)
	}
	for _, b := range r.Blocked {
		p.Line("  %s: %s pin %s. Fix: %s.", blockedMoney(b), b.Cause, text.Count(b.Nodes, "node"), b.Remedy)
		p.Line("    For example, %s.", b.Example)
	}

	p.Heading("Who spends it")
	shown, omitted := Shorten(p, r.Teams)
	p.Table([]string{strings.ToUpper(teamColumn(r)), "TODAY", "SHARE", "AFTER"}, Rows(withRest(r, shown, omitted), func(team savings.Team) []string {
		return []string{team.Name, text.Money(team.Today), share(team.Today, total.Today), text.Money(team.After)}
	}))

	if len(r.IdleGPUs) > 0 {
		p.Heading(idleGPUsTitle)
		p.Table([]string{strings.ToUpper(teamColumn(r)), "GPUS", "IDLE GPU-HOURS", "PER MONTH"}, Rows(r.IdleGPUs, idleGPUsRow))
	}

	p.Heading("Assumptions")
	for _, assumption := range r.Assumptions {
		p.Line("  %s", assumption)
	}
	if !slices.ContainsFunc(r.Steps, func(step savings.Step) bool { return step.Name == savings.StepWorkingHours }) {
		p.Line("")
		p.Line(`Nothing sleeps in this estimate. To try working hours, add: --sleep env=dev --awake "Mon-Fri 08:00-19:00"`)
	}
}

func blockedMoney(b savings.Blocker) string {
	if b.PerMonth == 0 {
		return "Nothing without a later fix"
	}
	return text.Money(b.PerMonth) + " a month"
}

func furtherRow(step savings.Step) []string {
	return []string{stepTitles[step.Name], text.Money(step.Saves), step.Detail}
}

func idleGPUsRow(team savings.IdleGPUs) []string {
	return []string{team.Team, fmt.Sprint(team.GPUs), fmt.Sprintf("%.0f of %.0f", team.IdleHours, team.Hours), text.Money(team.PerMonth)}
}

func nodesToday(r *savings.Report) string {
	return text.Count(sum(r.Machines, func(m savings.Machine) int { return m.Today }), "node") + " with " + text.Count(r.Pods, "pod")
}

func nodesAfter(r *savings.Report) string {
	awake := sum(r.Machines, func(m savings.Machine) int { return m.After })
	if len(r.Week) == 0 {
		return text.Count(awake, "node")
	}
	fewest := slices.MinFunc(r.Week, func(a, b forecast.WeekPeriod) int { return cmp.Compare(a.Nodes, b.Nodes) })
	return fmt.Sprintf("%s in working hours, and %d outside them", text.Count(awake, "node"), fewest.Nodes)
}

func teamColumn(r *savings.Report) string { return cmp.Or(r.By, "namespace") }

// withRest adds a row for the omitted teams and one for idle capacity, so that the rows add up to the total.
func withRest(r *savings.Report, shown, omitted []savings.Team) []savings.Team {
	rows := slices.Clone(shown)
	if len(omitted) > 0 {
		rows = append(rows, savings.Team{Name: fmt.Sprintf("(%d more)", len(omitted)), Change: savings.Change{
			Today: sum(omitted, func(t savings.Team) float64 { return t.Today }), After: sum(omitted, func(t savings.Team) float64 { return t.After }),
		}})
	}
	return append(rows, savings.Team{Name: idleRow, Change: savings.Change{Today: r.Unallocated, After: r.UnallocatedAfter}})
}

func share(part, whole float64) string { return fmt.Sprintf("%.0f%%", 100*part/max(whole, 0.01)) }
