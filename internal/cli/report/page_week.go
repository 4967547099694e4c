package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/text"
)

type weekView struct {
	Summary, Notes string
	Chart          costChart
	Rows           []timelineRow
}

// costChart holds SVG paths in a space that is 100 wide and 100 high.
type costChart struct {
	Days []day
	// Midnights are the lines between days.
	Midnights string
	Cost      string
	// Baseline is the distance from the top of the line that the cost is compared with.
	Baseline      float64
	BaselineLabel string
	Range         string
}

type day struct {
	Name    string
	Percent float64
}

// timelineRow is the workloads of a namespace that have the same hours.
type timelineRow struct {
	Workloads, Awake, Hours string
	others                  int
}

// percentOf returns a function that says how far into the span a time is.
func percentOf(span forecast.Span) func(time.Time) float64 {
	return func(t time.Time) float64 {
		return math.Round(1e4*float64(t.Sub(span.From))/float64(span.Duration())) / 100
	}
}

// chartCost draws periods that follow one another, against a constant cost per hour.
func chartCost(periods []forecast.WeekPeriod, baselineName string, baseline float64, zone *time.Location) (c costChart) {
	week := forecast.Span{From: periods[0].From, Until: periods[len(periods)-1].Until}
	x := percentOf(week)
	// Stepping by hours finds the next day even where daylight saving skips its midnight.
	for from := week.From.In(zone); from.Before(week.Until); {
		until := from.Add(-time.Duration(from.Minute())*time.Minute - time.Duration(from.Second())*time.Second)
		for until.Day() == from.Day() {
			until = until.Add(time.Hour)
		}
		d := day{Percent: math.Round(100*(min(x(until), 100)-x(from))) / 100}
		if d.Percent > 7 {
			d.Name = from.Format("Mon")
		}
		if c.Days, from = append(c.Days, d), until; until.Before(week.Until) {
			c.Midnights += fmt.Sprintf("M%g 0V100", x(until))
		}
	}

	lowestCost, highestCost, minNodes, maxNodes := math.Inf(1), 0.0, math.MaxInt, 0
	for _, p := range periods {
		lowestCost, highestCost, minNodes, maxNodes = min(lowestCost, p.CostPerHour), max(highestCost, p.CostPerHour), min(minNodes, p.Nodes), max(maxNodes, p.Nodes)
	}
	const headroom = 1.15
	y := func(cost float64) float64 {
		return math.Round(1e4*(1-cost/(headroom*max(highestCost, baseline, 1e-9)))) / 100
	}
	var cost strings.Builder
	for _, p := range periods {
		fmt.Fprintf(&cost, "V%gH%g", y(p.CostPerHour), x(p.Until))
	}
	c.Cost, c.Baseline, c.BaselineLabel = "M0 100"+cost.String()+"V100Z", y(baseline), baselineName+": "+text.Money(baseline)+"/h"
	c.Range = fmt.Sprintf("%s to %s, on %d to %s", text.Money(lowestCost), text.Money(highestCost), minNodes, text.Count(maxNodes, "node"))
	return c
}

func viewWeek(week *forecast.Week, zone *time.Location) *weekView {
	v := &weekView{Notes: weekMethod, Chart: chartCost(week.Periods, "always on", week.AlwaysOn.Cost/week.Duration().Hours(), zone)}
	v.Summary = fmt.Sprintf("With working hours: %.1f node-hours, costing %s. Always on: %.1f node-hours, costing %s.",
		week.Total.NodeHours, text.Money(week.Total.Cost), week.AlwaysOn.NodeHours, text.Money(week.AlwaysOn.Cost))
	if week.Today.Cost > 0 {
		v.Summary += fmt.Sprintf(" On today's nodes: %.1f node-hours, costing %s.", week.Today.NodeHours, text.Money(week.Today.Cost))
	}
	unschedulable := 0
	for _, p := range week.Periods {
		unschedulable = max(unschedulable, p.Unschedulable)
	}
	if unschedulable > 0 {
		v.Notes += fmt.Sprintf(" It also leaves out up to %s that no group can run.", text.Count(unschedulable, "pod"))
	}
	if v.Rows = timelineRows(week, percentOf(week.Span)); len(v.Rows) > maxTimelineRows {
		v.Notes += fmt.Sprintf(" The first %d of %d rows are drawn; podtide plan --week --all shows them all.", maxTimelineRows, len(v.Rows))
		v.Rows = v.Rows[:maxTimelineRows]
	}
	return v
}

func timelineRows(week *forecast.Week, x func(time.Time) float64) (rows []timelineRow) {
	rowIndex := map[[2]string]int{}
	for _, w := range week.Workloads {
		var path strings.Builder
		var awake time.Duration
		for _, span := range w.Awake {
			fmt.Fprintf(&path, "M%g 0H%gV100H%[1]gZ", x(span.From), x(span.Until))
			awake += span.Duration()
		}
		key := [2]string{w.Namespace, path.String()}
		if i, found := rowIndex[key]; found {
			rows[i].others++
			continue
		}
		rowIndex[key] = len(rows)
		rows = append(rows, timelineRow{Workloads: w.Namespace + "/" + w.Name, Awake: path.String(), Hours: fmt.Sprintf("awake %.0f h", awake.Hours())})
	}
	for i := range rows {
		rows[i].Workloads = andMore(rows[i].Workloads, rows[i].others)
	}
	return rows
}
