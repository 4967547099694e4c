package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/forecast"
)

// weekView holds SVG paths in a space that is 100 wide and 100 high.
type weekView struct {
	Summary, Notes string
	Days           []day
	// Midnights are the lines between days.
	Midnights string
	Cost      string
	// AlwaysOn is the height of that line from the top.
	AlwaysOn      float64
	AlwaysOnLabel string
	Range         string
	Rows          []timeRow
}

type day struct {
	Name    string
	Percent float64
}

// timeRow is the workloads of a namespace that keep the same hours.
type timeRow struct {
	Who, Awake, Hours string
	others            int
}

func viewWeek(week *forecast.Week, zone *time.Location) *weekView {
	length := week.Until.Sub(week.From)
	x := func(t time.Time) float64 { return math.Round(1e4*float64(t.Sub(week.From))/float64(length)) / 100 }
	v := &weekView{Summary: fmt.Sprintf("With working hours: %.1f node-hours, costing %.2f. Always on: %.1f node-hours, costing %.2f.",
		week.Total.NodeHours, week.Total.Cost, week.AlwaysOn.NodeHours, week.AlwaysOn.Cost)}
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
	cheapest, dearest, fewest, most, stranded := math.Inf(1), 0.0, math.MaxInt, 0, 0
	for _, p := range week.Periods {
		cheapest, dearest, fewest, most = min(cheapest, p.CostPerHour), max(dearest, p.CostPerHour), min(fewest, p.Nodes), max(most, p.Nodes)
		stranded = max(stranded, p.Unschedulable)
	}
	const headroom = 1.15
	y := func(cost float64) float64 {
		return math.Round(1e4*(1-cost/(headroom*max(dearest, alwaysOn, 1e-9)))) / 100
	}
	var cost strings.Builder
	for _, p := range week.Periods {
		fmt.Fprintf(&cost, "V%gH%g", y(p.CostPerHour), x(p.Until))
	}
	v.Cost, v.AlwaysOn, v.AlwaysOnLabel = "M0 100"+cost.String()+"V100Z", y(alwaysOn), "always on: "+price(alwaysOn)+"/h"
	v.Range = fmt.Sprintf("%s to %s, on %d to %s", price(cheapest), price(dearest), fewest, counted(most, "node"))

	v.Notes = "Each period is planned from empty groups. The minutes of warm-up, boot and scale-down are left out."
	if stranded > 0 {
		v.Notes += fmt.Sprintf(" So are the pods that fit no group: up to %d.", stranded)
	}
	if v.Rows = timeRows(week, x); len(v.Rows) > mostTimeRows {
		v.Notes += fmt.Sprintf(" The first %d of %d rows are drawn; podtide plan --week has them all.", mostTimeRows, len(v.Rows))
		v.Rows = v.Rows[:mostTimeRows]
	}
	return v
}

func timeRows(week *forecast.Week, x func(time.Time) float64) (rows []timeRow) {
	places := map[[2]string]int{}
	for _, w := range week.Workloads {
		var path strings.Builder
		var awake time.Duration
		for _, span := range w.Awake {
			fmt.Fprintf(&path, "M%g 0H%gV100H%[1]gZ", x(span.From), x(span.Until))
			awake += span.Until.Sub(span.From)
		}
		key := [2]string{w.Namespace, path.String()}
		if place, found := places[key]; found {
			rows[place].others++
			continue
		}
		places[key] = len(rows)
		rows = append(rows, timeRow{Who: w.Namespace + "/" + w.Name, Awake: path.String(), Hours: fmt.Sprintf("awake %.0f h", awake.Hours())})
	}
	for i := range rows {
		if rows[i].others > 0 {
			rows[i].Who += fmt.Sprintf(" and %d more", rows[i].others)
		}
	}
	return rows
}
