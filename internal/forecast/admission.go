package forecast

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// admission simulates the API server's LimitRanger, Priority and RuntimeClass plugins, as far as they affect scheduling.
type admission struct {
	// priorities is by class name. The empty name holds the global default, if there is one.
	priorities  map[string]int32
	runtimes    nodev1.RuntimeClassList
	limitRanges map[string][]corev1.LimitRangeItem
}

func readAdmission(ctx context.Context, reader client.Reader) (*admission, error) {
	a := &admission{
		// The API server creates these two classes itself, so no manifest has them.
		priorities:  map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000},
		limitRanges: map[string][]corev1.LimitRangeItem{},
	}
	var classes schedulingv1.PriorityClassList
	var ranges corev1.LimitRangeList
	for _, list := range []client.ObjectList{&classes, &a.runtimes, &ranges} {
		if err := reader.List(ctx, list); err != nil {
			return nil, err
		}
	}
	for _, class := range classes.Items {
		a.priorities[class.Name] = class.Value
		// Of several global defaults, the lowest applies.
		if lowest, found := a.priorities[""]; class.GlobalDefault && (!found || class.Value < lowest) {
			a.priorities[""] = class.Value
		}
	}
	for _, limitRange := range ranges.Items {
		a.limitRanges[limitRange.Namespace] = append(a.limitRanges[limitRange.Namespace], limitRange.Spec.Limits...)
	}
	return a, nil
}

func (a *admission) admit(pod *corev1.Pod) {
	a.defaultResources(pod)
	spec := &pod.Spec
	if priority, found := a.priorities[spec.PriorityClassName]; found && (spec.Priority == nil || spec.PriorityClassName != "") {
		spec.Priority = &priority
	}
	for _, class := range a.runtimes.Items {
		if spec.RuntimeClassName == nil || *spec.RuntimeClassName != class.Name {
			continue
		}
		if class.Overhead != nil {
			spec.Overhead = class.Overhead.PodFixed
		}
		if class.Scheduling != nil {
			spec.NodeSelector = labels.Merge(class.Scheduling.NodeSelector, spec.NodeSelector)
			for _, toleration := range class.Scheduling.Tolerations {
				if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
					spec.Tolerations = append(slices.Clip(spec.Tolerations), toleration)
				}
			}
		}
	}
}

// defaultResources fills in requests and limits, first from the pod's own limits and then from its namespace's LimitRanges.
func (a *admission) defaultResources(pod *corev1.Pod) {
	podutil.ApplyDefaults(&pod.Spec)
	for _, item := range a.limitRanges[pod.Namespace] {
		if item.Type != corev1.LimitTypeContainer {
			continue
		}
		for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				resources := &containers[i].Resources
				resources.Requests = mergeResources(item.Min, item.Max, item.Default, item.DefaultRequest, resources.Requests)
				resources.Limits = mergeResources(item.Max, item.Default, resources.Limits)
			}
		}
	}
}

// mergeResources returns a new list, in which a later list overrides an earlier one.
func mergeResources(lists ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, list := range lists {
		maps.Copy(merged, list)
	}
	return merged
}
