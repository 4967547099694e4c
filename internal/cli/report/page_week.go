package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/text"
)

// weekView holds SVG paths in a space that is 100 wide and 100 high.
type weekView struct {
	Summary, Notes string
	Days           []day
	// Midnights are the lines between days.
	Midnights string
	Cost      string
	// AlwaysOn is the distance of the always-on cost line from the top.
	AlwaysOn      float64
	AlwaysOnLabel string
	Range         string
	Rows          []timelineRow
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

func viewWeek(week *forecast.Week, zone *time.Location) *weekView {
	length := week.Until.Sub(week.From)
	x := func(t time.Time) float64 { return math.Round(1e4*float64(t.Sub(week.From))/float64(length)) / 100 }
	v := &weekView{Summary: fmt.Sprintf("With working hours: %.1f node-hours, costing %s. Always on: %.1f node-hours, costing %s.",
		week.Total.NodeHours, text.Money(week.Total.Cost), week.AlwaysOn.NodeHours, text.Money(week.AlwaysOn.Cost))}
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
		if v.Days, from = append(v.Days, d), until; until.Before(week.Until) {
			v.Midnights += fmt.Sprintf("M%g 0V100", x(until))
		}
	}

	alwaysOn := week.AlwaysOn.Cost / length.Hours()
	lowestCost, highestCost, minNodes, maxNodes, unschedulable := math.Inf(1), 0.0, math.MaxInt, 0, 0
	for _, p := range week.Periods {
		lowestCost, highestCost, minNodes, maxNodes = min(lowestCost, p.CostPerHour), max(highestCost, p.CostPerHour), min(minNodes, p.Nodes), max(maxNodes, p.Nodes)
		unschedulable = max(unschedulable, p.Unschedulable)
	}
	const headroom = 1.15
	y := func(cost float64) float64 {
		return math.Round(1e4*(1-cost/(headroom*max(highestCost, alwaysOn, 1e-9)))) / 100
	}
	var cost strings.Builder
	for _, p := range week.Periods {
		fmt.Fprintf(&cost, "V%gH%g", y(p.CostPerHour), x(p.Until))
	}
	v.Cost, v.AlwaysOn, v.AlwaysOnLabel = "M0 100"+cost.String()+"V100Z", y(alwaysOn), "always on: "+text.Money(alwaysOn)+"/h"
	v.Range = fmt.Sprintf("%s to %s, on %d to %s", text.Money(lowestCost), text.Money(highestCost), minNodes, text.Count(maxNodes, "node"))

	v.Notes = weekMethod
	if unschedulable > 0 {
		v.Notes += fmt.Sprintf(" It also leaves out up to %s that no group can run.", text.Count(unschedulable, "pod"))
	}
	if v.Rows = timelineRows(week, x); len(v.Rows) > maxTimelineRows {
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
			awake += span.Until.Sub(span.From)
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
