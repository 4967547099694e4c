package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/text"
)

// These keep the page small whatever the cluster. It says so wherever one applies.
const (
	mostBoxes    = 120
	mostBlocks   = 30
	mostRows     = 1000
	mostTimeRows = 30
	longestText  = 400
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("page").Funcs(template.FuncMap{"text": clipped, "css": func() template.CSS { return template.CSS(pageCSS) }}).Parse(pageHTML))
	})
)

// Page is what `podtide plan -o html` shows.
type Page struct {
	// Plan must have its Layout.
	Plan *forecast.Preview
	// Week is nil if it could not be played. One of the plan's warnings then says why.
	Week *forecast.Week
	// At is the plan's time, in the zone that days are drawn in.
	At time.Time
	// Source says what was planned for.
	Source string
}

type pageView struct {
	Time, Source string
	Figures      []figure
	// Problems come before the nodes, and Details after the week.
	Problems, Details []listing
	Nodes             []nodeView
	NodesNote         string
	Undrawn           listing
	Week              *weekView
}

type figure struct{ Name, Value, Note string }

// listing is a table of text, cut off after mostRows.
type listing struct {
	Title   string
	Columns []string
	Rows    [][]string
	Total   int
}

func list[T any](title string, columns []string, all []T, row func(T) []string) listing {
	return listing{title, columns, Rows(all[:min(len(all), mostRows)], row), len(all)}
}

// HTML writes one page that needs no script and fetches nothing.
func HTML(out io.Writer, page Page) error {
	planned, zone := page.Plan, page.At.Location()
	alone := func(text string) []string { return []string{text} }
	scheduled := slices.DeleteFunc(slices.Clone(planned.Workloads), func(w forecast.Workload) bool { return w.Code == string(hours.CodeNoSchedule) })
	view := pageView{
		Time: page.At.Format("Monday 2 January 2006, 15:04 (UTC-07:00)"), Source: page.Source, Figures: figures(page),
		Problems: []listing{
			list("Pods that no node would help", []string{"Pod", "Why"}, planned.Unschedulable, func(u plan.Unschedulable) []string { return []string{u.Pod, u.Message} }),
			list("Groups that fall short", []string{"Group", "Why"}, planned.Shortfalls, shortfallRow),
			list(overdueTitle, []string{"Node", "Group", "Since", "Deadline", "Why"}, planned.Overdue, overdueRow),
			list("Denied by a policy, and left out", nil, planned.Denials, alone),
			list("Warnings", nil, planned.Warnings, alone),
		},
		Details: []listing{
			list("Pods that move, and that this drawing found no place for", nil, planned.Layout.Unplaced, alone),
			list("Working hours", []string{"Workload", "State", "Replicas", "Next change", "Why"}, scheduled, func(w forecast.Workload) []string {
				next := "never"
				if !w.NextChange.IsZero() {
					next = w.NextChange.In(zone).Format("Mon 2 Jan 15:04")
				}
				return []string{w.Kind + " " + w.Namespace + "/" + w.Name, string(w.State), fmt.Sprint(w.Replicas), next, w.Message}
			}),
		},
	}
	view.addNodes(planned.Layout.Nodes)
	if page.Week != nil {
		view.Week = viewWeek(page.Week, zone)
	}
	return pageTemplate().Execute(out, view)
}

func figures(page Page) []figure {
	fates := map[forecast.Fate]int{}
	pods := map[forecast.Role]int{forecast.RoleMoves: len(page.Plan.Layout.Unplaced)}
	for _, n := range page.Plan.Layout.Nodes {
		fates[n.Fate]++
		for _, pod := range n.After {
			pods[pod.Role]++
		}
		for _, pod := range n.Before {
			if pod.Role == forecast.RoleStops {
				pods[pod.Role]++
			}
		}
	}
	cost, staying := page.Plan.CostPerHour, fates[forecast.FateKeep]+fates[forecast.FateUnmanaged]
	all := []figure{
		{"Cost per hour", price(cost.Before) + " → " + price(cost.After), costChange(cost.Before, cost.After)},
		{
			"Nodes", fmt.Sprintf("%d → %d", staying+fates[forecast.FateRemove], staying+fates[forecast.FateLaunch]),
			fmt.Sprintf("launch\u00a0%d, remove\u00a0%d, keep\u00a0%d", fates[forecast.FateLaunch], fates[forecast.FateRemove], staying),
		},
		{
			"Pods", fmt.Sprintf("%d\u00a0new, %d\u00a0moved", pods[forecast.RoleNew], pods[forecast.RoleMoves]),
			fmt.Sprintf("%d\u00a0put to sleep, %d\u00a0unschedulable", pods[forecast.RoleStops], len(page.Plan.Unschedulable)),
		},
	}
	if week := page.Week; week != nil {
		note := "the same as always on"
		if change := costChange(week.AlwaysOn.Cost, week.Total.Cost); week.AlwaysOn.Cost != week.Total.Cost {
			note = change + " than always on"
		}
		all = append(all, figure{"Cost of the week", fmt.Sprintf("%.2f", week.Total.Cost), note})
	}
	return all
}

// price keeps the third decimal that an hour of a small machine needs.
func price(amount float64) string {
	if amount >= 10 {
		return fmt.Sprintf("%.2f", amount)
	}
	return fmt.Sprintf("%.3f", amount)
}

func costChange(from, to float64) string {
	if from == to {
		return "no change"
	}
	direction := "more"
	if to < from {
		direction = "less"
	}
	if percent := math.Round(100 * math.Abs(to-from) / from); from > 0 && percent > 0 {
		return fmt.Sprintf("%.0f%% %s", percent, direction)
	}
	return price(math.Abs(to-from)) + " " + direction
}

// clipped is applied to all text from users' objects, before the template escapes it.
func clipped(content string) string {
	content = Plain(content)
	if len(content) > longestText {
		return text.Truncate(content, longestText) + " (cut short)"
	}
	return content
}

// joined puts the parts that are not empty on one line.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}
