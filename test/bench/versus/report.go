package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// figure reads one number from a run. It is NaN if the run has none.
type figure func(*run) float64

type column struct {
	heading  string
	decimals int
	figure   figure
}

// report holds the runs that succeeded.
type report []*run

func printReport(w io.Writer, runs []*run) {
	all := report(runs).where(func(r *run) bool { return r.result != nil })
	bound := func(r *run) float64 { return r.bound }
	cost := func(r *run) float64 { return r.cost }
	evicted := func(r *run) float64 { return float64(r.evicted) }
	overPlan := func(f figure) figure { return func(r *run) float64 { return f(r) / r.plan } }
	beside := func(heading string, f figure) []column {
		return []column{
			{heading + " to Karpenter, default scheduler", 3, all.ratioTo(karpenterDefault, f)},
			{heading + " to Karpenter, packing scheduler", 3, all.ratioTo(karpenterPacking, f)},
		}
	}
	for _, size := range *sizes {
		clusters := all.where(func(r *run) bool { return !r.week && r.size == size })
		clusters.printTable(w, fmt.Sprint(size, " pods, once bound"),
			append([]column{{"Dollars an hour", 2, bound}, {"Ratio to the fresh plan", 3, overPlan(bound)}}, beside("Ratio", bound)...))
		clusters.printTable(w, fmt.Sprint(size, " pods, settled"), slices.Concat(
			[]column{{"Dollars an hour", 2, cost}, {"Ratio to the fresh plan", 3, overPlan(cost)}}, beside("Ratio", cost), []column{{"Pods evicted", 0, evicted}}))
	}
	weeks := all.where(func(r *run) bool { return r.week })
	weeks.printTable(w, "The week's cost", append([]column{
		{"Dollars", 2, cost}, {"Ratio to the oracle", 3, overPlan(cost)},
		{"The same without the charge for removals", 3, overPlan(func(r *run) float64 { return r.cost - r.removals })},
	}, beside("Ratio", cost)...))
	weeks.printTable(w, "The week's evictions", append([]column{{"Pods evicted", 0, evicted}}, beside("Ratio", evicted)...))
}

func (runs report) where(keep func(*run) bool) report {
	return slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !keep(r) })
}

func (runs report) values(f figure) (values []float64) {
	for _, r := range runs {
		if value := f(r); !math.IsNaN(value) && !math.IsInf(value, 0) {
			values = append(values, value)
		}
	}
	return values
}

// ratioTo divides a run's figure by the mean of another setup's runs on the same input.
func (runs report) ratioTo(other setup, f figure) figure {
	return func(r *run) float64 {
		if r.setup == other {
			return math.NaN()
		}
		return f(r) / mean(runs.where(func(o *run) bool { return o.setup == other && o.input == r.input }).values(f))
	}
}

func mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func (runs report) printTable(w io.Writer, title string, columns []column) {
	if len(runs) == 0 {
		return
	}
	printRow := func(cells []string) { _, _ = fmt.Fprintln(w, "|", strings.Join(cells, " | "), "|") }
	headings := []string{title, "Runs"}
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	printRow(headings)
	printRow(slices.Repeat([]string{"---"}, len(headings)))
	for _, s := range setups {
		own := runs.where(func(r *run) bool { return r.setup == s })
		if len(own) == 0 {
			continue
		}
		cells := []string{s.name, fmt.Sprint(len(own))}
		if capped := own.where(func(r *run) bool { return r.unsettled > 0 }); len(capped) > 0 {
			cells[1] += fmt.Sprintf(", %d not settled", len(capped))
		}
		for _, c := range columns {
			cells = append(cells, c.format(own.values(c.figure)))
		}
		printRow(cells)
	}
	_, _ = fmt.Fprintln(w)
}

// format gives the mean, with the range if there are several values.
func (c column) format(values []float64) string {
	switch len(values) {
	case 0:
		return "-"
	case 1:
		return fmt.Sprintf("%.*f", c.decimals, values[0])
	}
	return fmt.Sprintf("%.*f (%.*f–%.*f)", c.decimals, mean(values), c.decimals, slices.Min(values), c.decimals, slices.Max(values))
}
