package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/forecast"
)

// cell is the time that one character of a week stands for.
const cell = 2 * time.Hour

// Week draws who is awake and how many nodes that takes, with days as they fall in a zone.
func (p *Printer) Week(week *forecast.Week, zone *time.Location) {
	var cells []forecast.Span
	for from := week.From; from.Before(week.Until); from = from.Add(cell) {
		cells = append(cells, forecast.Span{From: from, Until: from.Add(cell)})
	}
	draw := func(symbol func(forecast.Span) rune) string {
		var line strings.Builder
		for _, c := range cells {
			line.WriteRune(symbol(c))
		}
		return line.String()
	}
	most, stranded := 0, 0
	for _, period := range week.Periods {
		most, stranded = max(most, period.Nodes), max(stranded, period.Unschedulable)
	}
	rows := append(weekRows(week.Workloads, draw), []string{fmt.Sprintf("nodes, up to %d", most), draw(func(c forecast.Span) rune {
		nodes := 0
		for _, period := range week.Periods {
			if overlap(c, period.Span) > 0 {
				nodes = max(nodes, period.Nodes)
			}
		}
		if most <= 9 && nodes > 0 {
			return rune('0' + nodes)
		}
		return []rune("·▁▂▃▄▅▆▇█")[(8*nodes+max(most, 1)-1)/max(most, 1)]
	})})

	p.Heading("The week from %s. Each mark is two hours: █ awake, ▒ awake for part, · asleep.", week.From.In(zone).Format("Mon 2 Jan 2006 15:04 MST"))
	p.Table([]string{"WHO", dayNames(cells, zone)}, rows)
	total := func(name string, t forecast.WeekTotal) []string {
		return []string{name, fmt.Sprintf("%.1f", t.NodeHours), fmt.Sprintf("%.2f", t.Cost)}
	}
	saved := forecast.WeekTotal{NodeHours: week.AlwaysOn.NodeHours - week.Total.NodeHours, Cost: week.AlwaysOn.Cost - week.Total.Cost}
	p.Section("Cost", []string{"WEEK", "NODE-HOURS", "COST"}, [][]string{
		total("with working hours", week.Total), total("always on", week.AlwaysOn),
		total(fmt.Sprintf("saved (%.0f%%)", 100*saved.Cost/math.Max(week.AlwaysOn.Cost, 1e-9)), saved),
	})
	p.Heading("Each period is planned from empty groups. The minutes of warm-up, boot and scale-down are left out.")
	if stranded > 0 {
		p.Line("Up to %d pods fit no group and are left out too; `podtide plan --at` says why.", stranded)
	}
}

// weekRows gives one row to the workloads of a namespace that keep the same hours.
func weekRows(workloads []forecast.WeekWorkload, draw func(func(forecast.Span) rune) string) (rows [][]string) {
	places, others := map[[2]string]int{}, map[int]int{}
	for _, w := range workloads {
		line := draw(func(c forecast.Span) rune {
			var awake time.Duration
			for _, span := range w.Awake {
				awake += overlap(c, span)
			}
			switch awake {
			case 0:
				return '·'
			case cell:
				return '█'
			}
			return '▒'
		})
		if place, found := places[[2]string{w.Namespace, line}]; found {
			others[place]++
			continue
		}
		places[[2]string{w.Namespace, line}], rows = len(rows), append(rows, []string{w.Namespace + "/" + w.Name, line})
	}
	for place, count := range others {
		rows[place][0] += fmt.Sprintf(" and %d more", count)
	}
	return rows
}

// dayNames puts each day's name over its first cell, if there is room before the next.
func dayNames(cells []forecast.Span, zone *time.Location) string {
	line := []byte(strings.Repeat(" ", len(cells)))
	day := func(i int) string { return cells[i].From.In(zone).Format("Mon") }
	for i := range len(cells) - 3 {
		if (i == 0 || day(i) != day(i-1)) && day(i) == day(i+3) {
			copy(line[i:], day(i))
		}
	}
	return strings.TrimRight(string(line), " ")
}

func overlap(a, b forecast.Span) time.Duration {
	return max(min(a.Until.Sub(a.From), a.Until.Sub(b.From), b.Until.Sub(a.From), b.Until.Sub(b.From)), 0)
}
