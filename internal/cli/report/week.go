package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/text"
)

// cellLength is the time that one character of the chart covers.
const cellLength = 2 * time.Hour

const weekMethod = "The estimate plans each period from empty groups. It ignores the minutes that warm-up, boot and scale-down take."

// Week writes the result of `podtide plan --week`: the cost, and a chart of workloads and nodes. Days start at midnight in zone.
func (p *Printer) Week(week *forecast.Week, zone *time.Location) {
	total := func(name string, t forecast.WeekTotal) []string {
		return []string{name, fmt.Sprintf("%.1f", t.NodeHours), text.Money(t.Cost), text.Monthly(t.Cost / week.Duration().Hours())}
	}
	saved := func(name string, from forecast.WeekTotal) []string {
		difference := forecast.WeekTotal{NodeHours: from.NodeHours - week.Total.NodeHours, Cost: from.Cost - week.Total.Cost}
		return total(fmt.Sprintf("%s (%.0f%%)", name, 100*difference.Cost/math.Max(from.Cost, 1e-9)), difference)
	}
	totals := [][]string{total("with working hours", week.Total), total("always on", week.AlwaysOn), saved("saved", week.AlwaysOn)}
	if week.Today.Cost > 0 {
		totals = append(totals, total("today's nodes", week.Today), saved("saved against today", week.Today))
	}
	p.section("The week from "+week.From.In(zone).Format("Mon 2 Jan 2006 15:04 MST"), []string{"TOTAL", "NODE-HOURS", "PER WEEK", "PER MONTH"}, totals)

	var cells chart
	for from := week.From; from.Before(week.Until); from = from.Add(cellLength) {
		cells = append(cells, forecast.Span{From: from, Until: from.Add(cellLength)})
	}
	peakNodes, unschedulable := 0, 0
	for _, period := range week.Periods {
		peakNodes, unschedulable = max(peakNodes, period.Nodes), max(unschedulable, period.Unschedulable)
	}
	rows, omitted := p.workloadRows(week.Workloads, cells)
	if omitted > 0 {
		rows = append(rows, []string{fmt.Sprintf("… and %d more", omitted), " "})
	}
	rows = append(rows, []string{fmt.Sprintf("nodes, up to %d", peakNodes), cells.nodes(week.Periods, peakNodes)})
	p.Heading("Each mark is two hours: █ awake, ▒ partly awake, · asleep.")
	p.Table([]string{"WORKLOAD", cells.dayNames(zone)}, rows)

	p.Heading(weekMethod)
	if unschedulable > 0 {
		p.Line("It also leaves out up to %s that no group can run; `podtide plan --at TIME` says why.", text.Count(unschedulable, "pod"))
	}
}

// workloadRows gives one row to the workloads of a namespace that have the same hours. A long chart merges namespaces too.
func (p *Printer) workloadRows(workloads []forecast.WeekWorkload, cells chart) (rows [][]string, omitted int) {
	type drawn struct{ namespace, name, marks string }
	all := make([]drawn, len(workloads))
	for i, w := range workloads {
		all[i] = drawn{w.Namespace, w.Name, cells.awake(w.Awake)}
	}
	groups := groupBy(all, func(w drawn) [2]string { return [2]string{w.namespace, w.marks} })
	if p.tooLong(len(groups)) {
		groups = groupBy(all, func(w drawn) string { return w.marks })
	}
	shown, rest := Shorten(p, groups)
	return Rows(shown, func(group []drawn) []string {
		return []string{andMore(group[0].namespace+"/"+group[0].name, len(group)-1), group[0].marks}
	}), len(slices.Concat(rest...))
}

func andMore(name string, others int) string {
	if others == 0 {
		return name
	}
	return fmt.Sprintf("%s and %d more", name, others)
}

// chart holds the time that each character of a row covers.
type chart []forecast.Span

func (c chart) draw(mark func(cell forecast.Span) rune) string {
	var line strings.Builder
	for _, cell := range c {
		line.WriteRune(mark(cell))
	}
	return line.String()
}

func (c chart) awake(spans []forecast.Span) string {
	return c.draw(func(cell forecast.Span) rune {
		var awake time.Duration
		for _, span := range spans {
			awake += overlap(cell, span)
		}
		switch awake {
		case 0:
			return '·'
		case cellLength:
			return '█'
		}
		return '▒'
	})
}

// nodes draws digits if the peak has only one, and otherwise bars that are scaled to the peak.
func (c chart) nodes(periods []forecast.WeekPeriod, peak int) string {
	return c.draw(func(cell forecast.Span) rune {
		nodes := 0
		for _, period := range periods {
			if overlap(cell, period.Span) > 0 {
				nodes = max(nodes, period.Nodes)
			}
		}
		if peak <= 9 && nodes > 0 {
			return rune('0' + nodes)
		}
		return []rune("·▁▂▃▄▅▆▇█")[(8*nodes+max(peak, 1)-1)/max(peak, 1)]
	})
}

// dayNames puts each day's name over its first cell, if the name fits before the next day.
func (c chart) dayNames(zone *time.Location) string {
	line := []byte(strings.Repeat(" ", len(c)))
	day := func(i int) string { return c[i].From.In(zone).Format("Mon") }
	for i := range len(c) - 3 {
		if (i == 0 || day(i) != day(i-1)) && day(i) == day(i+3) {
			copy(line[i:], day(i))
		}
	}
	return strings.TrimRight(string(line), " ")
}

func overlap(a, b forecast.Span) time.Duration {
	return max(min(a.Until.Sub(a.From), a.Until.Sub(b.From), b.Until.Sub(a.From), b.Until.Sub(b.From)), 0)
}
