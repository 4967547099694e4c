package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/cli/status"
	"github.com/podtide/podtide/internal/text"
)

// Status writes a cluster's groups, machines and working hours.
func (p *Printer) Status(s *status.Status) {
	p.Heading("%s, %s, %s an hour (%s a month).", text.Count(len(s.Groups), "group"), text.Count(len(s.Machines), "machine"), text.Money(s.CostPerHour), text.Monthly(s.CostPerHour))
	if s.Hours.Awake+s.Hours.Asleep > 0 {
		p.hoursTotals(s.Hours.Awake, s.Hours.Asleep)
	}
	p.problemTotals(s.Unschedulable, s.Overdue, s.Drifted)

	p.groups(s.Groups)
	machineTable.section(p, "Machines", s.Machines)
	overdueTable.section(p, overdueTitle, s.Overdue)
	driftedTable.section(p, driftedTitle, s.Drifted)
	unschedulableTable.section(p, unschedulableTitle, s.Unschedulable)
	p.section("Schedules", []string{"NAME", "STATE", "NEXT CHANGE"}, Rows(s.Schedules, func(s status.Schedule) []string {
		return []string{s.Name, string(s.State), text.Time(s.NextChange, s.Zone)}
	}))
	p.hours(s.Hours)
}

func (p *Printer) groups(groups []status.Group) {
	if p.tooLong(len(groups)) {
		// The list will be cut short, so the groups with problems go first, and then the most expensive.
		groups = slices.SortedStableFunc(slices.Values(groups), func(a, b status.Group) int {
			return cmp.Or(cmp.Compare(len(b.Problems), len(a.Problems)), cmp.Compare(b.CostPerHour, a.CostPerHour))
		})
	}
	p.section("Groups", []string{"NAME", "MIN", "MAX", "MACHINES", "READY", "COST/H", "PROBLEMS"}, Rows(groups, func(g status.Group) []string {
		return []string{g.Name, fmt.Sprint(g.MinSize), fmt.Sprint(g.MaxSize), fmt.Sprint(g.Machines), fmt.Sprint(g.ReadyNodes), text.Money(g.CostPerHour), strings.Join(g.Problems, "; ")}
	}))
}

var machineTable = groupedTable[plan.Machine]{
	columns: []string{"NAME", "GROUP", "MACHINE", "ZONE", "STATE", "PODS", "CPU", "MEMORY", "GPU", "PRICE/H"},
	row: func(m plan.Machine) []string {
		return slices.Concat([]string{m.Name, m.Group, m.Machine, m.Zone, m.State}, usageCells([]plan.Machine{m}))
	},
	groupKey:     func(m plan.Machine) any { return [...]any{m.Group, m.Machine, m.State} },
	groupColumns: []string{"MACHINES", "GROUP", "MACHINE", "STATE", "PODS", "CPU", "MEMORY", "GPU", "COST/H"},
	groupRow: func(m plan.Machine, group []plan.Machine) []string {
		return slices.Concat([]string{fmt.Sprint(len(group)), m.Group, m.Machine, m.State}, usageCells(group))
	},
}

// usageCells gives the machines' total pods, the average share of their CPU, memory and GPUs that is requested, and their total price.
func usageCells(machines []plan.Machine) []string {
	requested := func(matches func(corev1.ResourceName) bool) string {
		total, found := 0, false
		for _, m := range machines {
			highest := 0
			for name, percent := range m.Requested {
				if matches(name) {
					highest, found = max(highest, percent), true
				}
			}
			total += highest
		}
		if !found {
			return ""
		}
		return fmt.Sprintf("%d%%", total/len(machines))
	}
	return []string{
		fmt.Sprint(sum(machines, func(m plan.Machine) int { return m.Pods })),
		requested(func(name corev1.ResourceName) bool { return name == corev1.ResourceCPU }),
		requested(func(name corev1.ResourceName) bool { return name == corev1.ResourceMemory }),
		requested(scheduling.IsAccelerator),
		text.Money(sum(machines, func(m plan.Machine) float64 { return m.PricePerHour })),
	}
}

// Placement writes where a pod runs, or why it is pending.
func (p *Printer) Placement(pod string, placement status.Placement) {
	if len(placement.Groups) == 0 {
		p.Heading("Pod %s: %s", pod, placement.Message)
	} else {
		p.Heading("Pod %s is pending, and no new node would help. Podtide checked %s.", pod, text.Count(len(placement.Groups), "group"))
		groupVerdictTable.write(p, placement.Groups)
	}
	if placement.Scheduler != "" {
		p.Heading("The scheduler says: %s", placement.Scheduler)
	}
}

var groupVerdictTable = groupedTable[plan.GroupReason]{
	columns:      []string{"GROUP", "WHY NOT"},
	row:          func(v plan.GroupReason) []string { return []string{v.Group, v.Message} },
	groupKey:     func(v plan.GroupReason) any { return v.Code },
	groupColumns: []string{"GROUPS", "REASON", "FOR EXAMPLE"},
	groupRow: func(v plan.GroupReason, group []plan.GroupReason) []string {
		return []string{fmt.Sprint(len(group)), v.Code, v.Message}
	},
}
