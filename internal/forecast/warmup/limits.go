package warmup

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/podtide/podtide/internal/hours"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	// defaultPodLimit applies to a Schedule whose warmUpLimit does not list pods.
	defaultPodLimit = 1000
	// maxPlaceholders applies to all Schedules together, whatever their warmUpLimit. It bounds the controller's memory.
	maxPlaceholders = 20_000
)

// limit is what is left of a quota or of a Schedule's limit.
type limit struct {
	name      string
	remaining corev1.ResourceList
	// quota is nil for a Schedule's.
	quota *corev1.ResourceQuota
}

type limitSet struct {
	byNamespace map[string][]*limit
	bySchedule  map[string]*limit
	reserved    int
}

func newLimitSet(cluster Cluster) *limitSet {
	l := &limitSet{byNamespace: map[string][]*limit{}, bySchedule: map[string]*limit{}}
	for i := range cluster.Quotas {
		quota := &cluster.Quotas[i]
		l.byNamespace[quota.Namespace] = append(l.byNamespace[quota.Namespace], &limit{"ResourceQuota " + quota.Name, quota.Spec.Hard.DeepCopy(), quota})
	}
	for _, pod := range cluster.Pods {
		for _, a := range l.byNamespace[pod.Namespace] {
			if !podutil.IsFinished(pod) && a.appliesTo(pod) {
				a.subtract(usageOf(pod))
			}
		}
	}
	return l
}

func newScheduleLimit(schedule *hours.Schedule) *limit {
	remaining := corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(defaultPodLimit, resource.DecimalSI)}
	for name, amount := range schedule.Spec.WarmUpLimit {
		// Exact arithmetic on a quantity such as 1e999999999 would not finish.
		if approximate := amount.AsApproximateFloat64(); math.Abs(approximate) > math.MaxInt64 {
			amount = *resource.NewQuantity(int64(math.Copysign(1<<62, approximate)), amount.Format)
		}
		remaining[name] = amount.DeepCopy()
	}
	return &limit{name: "the warmUpLimit of Schedule " + schedule.Name, remaining: remaining}
}

// reserve charges one placeholder pod to every limit that applies, or returns the name of the limit that it would exceed.
func (l *limitSet) reserve(s Candidate) (exceeded string) {
	if l.reserved == maxPlaceholders {
		return fmt.Sprintf("Podtide's cap of %d placeholder pods", maxPlaceholders)
	}
	own := l.bySchedule[s.Schedule.Name]
	if own == nil {
		own = newScheduleLimit(s.Schedule)
		l.bySchedule[s.Schedule.Name] = own
	}
	usage := usageOf(s.Pod)
	applying := slices.DeleteFunc(append(slices.Clone(l.byNamespace[s.Pod.Namespace]), own), func(a *limit) bool { return !a.appliesTo(s.Pod) })
	for _, a := range applying {
		for name, left := range a.remaining {
			if amount := usage[name]; amount.Sign() > 0 && amount.Cmp(left) > 0 || amount.Sign() <= 0 && a.requires(name) {
				return a.name
			}
		}
	}
	for _, a := range applying {
		a.subtract(usage)
	}
	l.reserved++
	return ""
}

// requires reports whether the API server refuses a pod that doesn't request a resource. Such a stand-in would cost no quota.
func (a *limit) requires(name corev1.ResourceName) bool {
	requested := corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))
	return a.quota != nil && (requested == corev1.ResourceCPU || requested == corev1.ResourceMemory)
}

func (a *limit) subtract(usage corev1.ResourceList) {
	for name, left := range a.remaining {
		left.Sub(usage[name])
		a.remaining[name] = left
	}
}

// usageOf lists a pod's use under every name that a quota may give it.
func usageOf(pod *corev1.Pod) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	usage := corev1.ResourceList{}
	for name, amount := range podutil.Requests(pod) {
		usage[name], usage["requests."+name] = amount, amount
	}
	for name, amount := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		usage["limits."+name] = amount
	}
	usage[corev1.ResourcePods], usage["count/pods"] = one, one
	return usage
}

// appliesTo takes a scope that it doesn't know as matching, which can only mean fewer machines.
func (a *limit) appliesTo(pod *corev1.Pod) bool {
	if a.quota == nil {
		return true
	}
	var scopes []corev1.ScopedResourceSelectorRequirement
	if selector := a.quota.Spec.ScopeSelector; selector != nil {
		scopes = slices.Clone(selector.MatchExpressions)
	}
	for _, scope := range a.quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inScope(pod, scope) })
}

func inScope(pod *corev1.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	negated := strings.HasPrefix(string(scope.ScopeName), "Not")
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) != negated
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		requests := podutil.Requests(pod)
		return (requests.Cpu().IsZero() && requests.Memory().IsZero()) != negated
	case corev1.ResourceQuotaScopePriorityClass:
		class := pod.Spec.PriorityClassName
		switch scope.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			return slices.Contains(scope.Values, class) == (scope.Operator == corev1.ScopeSelectorOpIn)
		default:
			return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
		}
	}
	return true
}
