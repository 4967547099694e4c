package nodes

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// paused reports whether the group's machines and nodes must be left as they are. A dry run pauses every group.
func (e *edges) paused(group *v1alpha1.NodeGroup) bool { return group.Spec.Paused || e.options.DryRun }

func (p *planning) pauseForDryRun(cluster *plan.Snapshot) {
	for i, group := range cluster.Groups {
		if p.options.DryRun {
			paused := *group.NodeGroup
			paused.Spec.Paused = true
			cluster.Groups[i].NodeGroup = &paused
		}
	}
}

// reportPaused tells, once each, what the plan would do in groups that are paused.
func (p *planning) reportPaused(ctx context.Context, plan *plan.Plan, groups map[string]*v1alpha1.NodeGroup) {
	const perPlan = 100
	told, sent := map[string]bool{}, 0
	tell := func(group, reason, action, note string) {
		if key := group + " " + action; p.told[key] || told[key] {
			told[key] = true
		} else if sent++; sent <= perPlan {
			told[key] = true
			ctrl.LoggerFrom(ctx).Info(reason, "group", group, "note", note)
			p.event(groups[group], corev1.EventTypeNormal, reason, action[:min(len(action), 128)], note)
		}
	}
	for _, launch := range plan.Launch {
		if launch.Paused {
			first := slices.Concat(launch.Pods, launch.Replaces, []string{"the group"})[0]
			tell(launch.Group, "WouldLaunch", "Launch "+launch.Machine+" for "+first,
				fmt.Sprintf("would launch a %s in zone %q at %v an hour: %s", launch.Machine, launch.Zone, launch.PricePerHour, launch.Message))
		}
	}
	for _, removal := range plan.Remove {
		if removal.Paused {
			tell(removal.Group, "WouldRemove", "Remove "+removal.Node, fmt.Sprintf("would remove node %s: %s", removal.Node, removal.Message))
		}
	}
	p.told = told
}
