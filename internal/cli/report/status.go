package report

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/cli/status"
)

// Status writes a cluster's groups, machines and schedules.
func (p *Printer) Status(s *status.Status) {
	p.Heading("%d groups, %d machines, %s an hour.", len(s.Groups), len(s.Machines), Money(s.CostPerHour))
	p.Section("Groups", []string{"NAME", "MIN", "MAX", "MACHINES", "READY", "COST/H", "PROBLEMS"}, Rows(s.Groups, func(g status.Group) []string {
		return []string{g.Name, fmt.Sprint(g.MinSize), fmt.Sprint(g.MaxSize), fmt.Sprint(g.Machines), fmt.Sprint(g.ReadyNodes), Money(g.CostPerHour), strings.Join(g.Problems, "; ")}
	}))
	p.Section("Machines", []string{"NAME", "GROUP", "MACHINE", "ZONE", "STATE", "PODS", "CPU", "MEMORY", "GPU", "PRICE/H"}, Rows(s.Machines, func(m plan.Machine) []string {
		requested := func(matches func(corev1.ResourceName) bool) string {
			most := -1
			for name, percent := range m.Requested {
				if matches(name) {
					most = max(most, percent)
				}
			}
			if most < 0 {
				return ""
			}
			return fmt.Sprintf("%d%%", most)
		}
		return []string{
			m.Name, m.Group, m.Machine, m.Zone, m.State, fmt.Sprint(m.Pods),
			requested(func(name corev1.ResourceName) bool { return name == corev1.ResourceCPU }),
			requested(func(name corev1.ResourceName) bool { return name == corev1.ResourceMemory }),
			requested(scheduling.IsAccelerator), Money(m.PricePerHour),
		}
	}))
	p.overdue(s.Overdue)
	p.unschedulable(s.Unschedulable)
	p.Section("Schedules", []string{"NAME", "STATE", "NEXT CHANGE"}, Rows(s.Schedules, func(s status.Schedule) []string {
		return []string{s.Name, string(s.State), Time(s.NextChange)}
	}))
	p.hours(s.Hours)
}

// Placement writes where a pod runs, or why it does not.
func (p *Printer) Placement(pod string, placement status.Placement) {
	if len(placement.Groups) == 0 {
		p.Heading("Pod %s: %s", pod, placement.Message)
	} else {
		p.Heading("Pod %s is pending, and no machine would help.", pod)
		p.Table([]string{"GROUP", "WHY NOT"}, Rows(placement.Groups, func(v plan.GroupVerdict) []string { return []string{v.Group, v.Message} }))
	}
	if placement.Scheduler != "" {
		p.Heading("The scheduler says: %s", placement.Scheduler)
	}
}
