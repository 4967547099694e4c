package scaling

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/test/scene"
)

// PendingPod returns replica number i of a workload, for FreshPlan.
func PendingPod(namespace string, template corev1.PodTemplateSpec, i int) *corev1.Pod {
	pod := scene.Pod(template.Labels["app"], i, "", scene.In(namespace))
	pod.Spec = *template.Spec.DeepCopy()
	pod.Spec.SchedulerName = v1alpha1.Scheduler
	return &pod
}

// FreshPlan returns the hourly cost of the machines that Podtide would launch in an empty cluster, for the snapshot's pods and volumes.
func (p Platform) FreshPlan(snapshot plan.Snapshot) (cost float64, err error) {
	snapshot.FromFiles = true
	for _, group := range p.Groups {
		snapshot.Groups = append(snapshot.Groups, plan.Group{NodeGroup: group, Offerings: offering.FromSpec(group)})
	}
	for _, set := range p.DaemonSets {
		snapshot.DaemonSets = append(snapshot.DaemonSets, *set)
	}
	placed := 0
	for _, launch := range planner.Provision(&snapshot, scene.Now).Launch {
		cost, placed = cost+launch.PricePerHour, placed+len(launch.Pods)
	}
	if placed != len(snapshot.Pods) {
		return 0, fmt.Errorf("the fresh plan places only %d of %d pods", placed, len(snapshot.Pods))
	}
	return cost, nil
}
