package forecast

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// admission is what the API server's own admission plugins add to a pod that bears on scheduling.
type admission struct {
	priorities schedulingv1.PriorityClassList
	runtimes   nodev1.RuntimeClassList
	limits     map[string][]corev1.LimitRangeItem
}

func readAdmission(ctx context.Context, reader client.Reader) (*admission, error) {
	a := &admission{limits: map[string][]corev1.LimitRangeItem{}}
	var ranges corev1.LimitRangeList
	for _, list := range []client.ObjectList{&a.priorities, &a.runtimes, &ranges} {
		if err := reader.List(ctx, list); err != nil {
			return nil, err
		}
	}
	for _, limitRange := range ranges.Items {
		a.limits[limitRange.Namespace] = append(a.limits[limitRange.Namespace], limitRange.Spec.Limits...)
	}
	return a, nil
}

func (a *admission) admit(pod *corev1.Pod) {
	spec := &pod.Spec
	podutil.ApplyDefaults(spec)
	for _, limit := range a.limits[pod.Namespace] {
		if limit.Type != corev1.LimitTypeContainer {
			continue
		}
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				requests := corev1.ResourceList{}
				for _, stronger := range []corev1.ResourceList{limit.Min, limit.Max, limit.Default, limit.DefaultRequest, containers[i].Resources.Requests} {
					maps.Copy(requests, stronger)
				}
				containers[i].Resources.Requests = requests
			}
		}
	}
	for _, class := range a.priorities.Items {
		if spec.Priority == nil && (class.Name == spec.PriorityClassName || (class.GlobalDefault && spec.PriorityClassName == "")) {
			spec.Priority = &class.Value
		}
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
			spec.Tolerations = slices.Concat(spec.Tolerations, class.Scheduling.Tolerations)
		}
	}
}

// defaultPDBStatuses works out what a budget with no status would allow, taking every bound pod as healthy.
func defaultPDBStatuses(pdbs []policyv1.PodDisruptionBudget, pods []*corev1.Pod, hasStatus func(client.Object) bool) {
	var index *podIndex
	for i := range pdbs {
		pdb := &pdbs[i]
		if hasStatus == nil || hasStatus(pdb) {
			continue
		}
		if index == nil {
			index = indexPods(pods)
		}
		matching := index.matching(pdb.Namespace, pdb.Spec.Selector)
		expected := len(matching)
		healthy := len(slices.DeleteFunc(matching, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }))
		needed, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(pdb.Spec.MinAvailable, &intstr.IntOrString{}), expected, true)
		if pdb.Spec.MaxUnavailable != nil {
			unavailable, _ := intstr.GetScaledValueFromIntOrPercent(pdb.Spec.MaxUnavailable, expected, true)
			needed = max(expected-unavailable, 0)
		}
		pdb.Status.DisruptionsAllowed = int32(max(healthy-needed, 0))
	}
}
