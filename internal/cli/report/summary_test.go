package report

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/cli/doctor"
	"github.com/podtide/podtide/internal/cli/install"
	"github.com/podtide/podtide/internal/cli/status"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/hours/override"
)

func printed(t *testing.T, summarise bool, write func(*Printer)) string {
	t.Helper()
	var out strings.Builder
	p := New(&out)
	if summarise {
		p.Summarise("--all")
	}
	write(p)
	if err := p.Finish(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// reportsOf returns each report with n entries in each of its lists. Every entry has a name that starts with "item-".
func reportsOf(n int) map[string]func(*Printer) {
	var (
		planned   forecast.Result
		week      = forecast.Week{Span: forecast.Span{From: monday, Until: monday.AddDate(0, 0, 7)}}
		cluster   status.Status
		placement status.Placement
		diagnosis doctor.Report
		removed   install.Result
		changes   []override.Change
	)
	for i := range n {
		name, reason := fmt.Sprintf("item-%d.", i), plan.Reason{Code: fmt.Sprint("code-", i%3), Message: fmt.Sprint("reason ", i%3)}
		planned.Workloads = append(planned.Workloads, forecast.Workload{Name: name, State: v1alpha1.StateAsleep, Reason: reason})
		planned.Launch = append(planned.Launch, plan.Launch{Zone: name, Reason: reason})
		planned.Remove = append(planned.Remove, plan.Removal{Node: name, Reason: reason})
		planned.Move = append(planned.Move, plan.Move{Node: name, Reason: reason})
		planned.Keep = append(planned.Keep, plan.Keep{Node: name, Reason: reason})
		planned.Overdue = append(planned.Overdue, plan.Overdue{Node: name, Reason: reason})
		planned.Unschedulable = append(planned.Unschedulable, plan.Unschedulable{Pod: name, Reason: reason})
		week.Workloads = append(week.Workloads, forecast.WeekWorkload{Namespace: name, Awake: []forecast.Span{{From: monday, Until: monday.Add(time.Duration(i) * time.Hour)}}})
		cluster.Groups = append(cluster.Groups, status.Group{Name: name})
		cluster.Machines = append(cluster.Machines, plan.Machine{Name: name})
		cluster.Hours.Warnings = append(cluster.Hours.Warnings, status.HoursWarning{Workload: name, Reason: reason})
		placement.Groups = append(placement.Groups, plan.GroupReason{Group: name, Reason: reason})
		diagnosis.Findings = append(diagnosis.Findings, doctor.Finding{Check: "node-groups", Result: doctor.Failed, Message: name, Fix: "fix it"})
		removed.Woken, removed.Evicted = append(removed.Woken, name), append(removed.Evicted, name)
		changes = append(changes, override.Change{Title: name, Until: monday})
	}
	return map[string]func(*Printer){
		"plan":      func(p *Printer) { p.Plan(&planned) },
		"week":      func(p *Printer) { p.Week(&week, time.UTC) },
		"status":    func(p *Printer) { p.Status(&cluster) },
		"explain":   func(p *Printer) { p.Placement("pod", placement) },
		"doctor":    func(p *Printer) { p.Diagnosis(diagnosis) },
		"uninstall": func(p *Printer) { p.Uninstall(&removed) },
		"wake": func(p *Printer) {
			p.Override(override.Request{State: v1alpha1.StateAwake}, override.Result{Until: monday, Changed: changes})
		},
	}
}

func TestALongReportFitsOnTwoScreensUnlessEverythingIsAskedFor(t *testing.T) {
	const n, twoScreens = 1100, 60
	for name, write := range reportsOf(n) {
		summary, full := printed(t, true, write), printed(t, false, write)
		if strings.Count(summary, "\n") > twoScreens || !strings.HasSuffix(summary, "Add --all to see everything.\n") {
			t.Errorf("the summary of %s is too long, or does not name the flag:\n%s", name, summary)
		}
		if count := strings.Count(full, "item-"); count == 0 || count%n != 0 || strings.Contains(full, "--all") {
			t.Errorf("the full %s has %d entries, want %d in each list and no mention of the flag", name, count, n)
		}
		if totals, _, _ := strings.Cut(full, "\n"); !strings.HasPrefix(summary, totals) {
			t.Errorf("the summary of %s does not start with the totals %q", name, totals)
		}
	}
}

func TestAShortReportShowsEverything(t *testing.T) {
	for name, write := range reportsOf(maxRows) {
		if summary, full := printed(t, true, write), printed(t, false, write); summary != full {
			t.Errorf("%s is summarised:\n%s", name, summary)
		}
	}
}

func TestTheCountsInASummaryAddUpToTheWholeList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		kept, reasons := make([]plan.Keep, maxRows+1+random.IntN(200)), 1+random.IntN(30)
		for i := range kept {
			kept[i].Code = fmt.Sprint("code-", random.IntN(reasons))
		}
		summary, total := printed(t, true, func(p *Printer) { keepTable.write(p, kept) }), 0
		for _, word := range strings.Fields(summary) {
			n, _ := strconv.Atoi(word)
			total += n
		}
		if total != len(kept) {
			t.Fatalf("the counts add up to %d, want %d:\n%s", total, len(kept), summary)
		}
	}
}

func TestASummaryOfStatusKeepsProblemsAndAddsUpMachines(t *testing.T) {
	cluster := &status.Status{Groups: append(make([]status.Group, 20), status.Group{Name: "last", Problems: []string{"access denied"}})}
	for i := range 20 {
		cluster.Machines = append(cluster.Machines, plan.Machine{
			Group: "g", Machine: "m", State: "ready", Pods: 2, PricePerHour: 0.096, Requested: map[corev1.ResourceName]int{"cpu": 40 + 20*(i%2), "memory": 0},
		})
	}
	summary := strings.Join(strings.Fields(printed(t, true, func(p *Printer) { p.Status(cluster) })), " ")
	for _, want := range []string{"access denied", "… and 9 more", "20 g m ready 40 50% 0% - $1.92"} {
		if !strings.Contains(summary, want) {
			t.Errorf("no %q in: %s", want, summary)
		}
	}
}
