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

// limit tracks what remains of a ResourceQuota or of a Schedule's warmUpLimit.
type limit struct {
	name      string
	remaining corev1.ResourceList
	// quota is nil for a warmUpLimit.
	quota *corev1.ResourceQuota
}

type limitSet struct {
	byNamespace map[string][]*limit
	bySchedule  map[string]*limit
	reserved    int
}

func newLimitSet(cluster Cluster) *limitSet {
	s := &limitSet{byNamespace: map[string][]*limit{}, bySchedule: map[string]*limit{}}
	for i := range cluster.Quotas {
		quota := &cluster.Quotas[i]
		s.byNamespace[quota.Namespace] = append(s.byNamespace[quota.Namespace], &limit{"ResourceQuota " + quota.Name, quota.Spec.Hard.DeepCopy(), quota})
	}
	for _, pod := range cluster.Pods {
		for _, l := range s.byNamespace[pod.Namespace] {
			if !podutil.IsFinished(pod) && l.appliesTo(pod) {
				l.subtract(usageOf(pod))
			}
		}
	}
	return s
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
func (s *limitSet) reserve(c Candidate) (exceeded string) {
	if s.reserved == maxPlaceholders {
		return fmt.Sprintf("Podtide's cap of %d placeholder pods", maxPlaceholders)
	}
	own := s.bySchedule[c.Schedule.Name]
	if own == nil {
		own = newScheduleLimit(c.Schedule)
		s.bySchedule[c.Schedule.Name] = own
	}
	usage := usageOf(c.Pod)
	applying := slices.DeleteFunc(append(slices.Clone(s.byNamespace[c.Pod.Namespace]), own), func(l *limit) bool { return !l.appliesTo(c.Pod) })
	for _, l := range applying {
		for name, remaining := range l.remaining {
			if amount := usage[name]; amount.Sign() > 0 && amount.Cmp(remaining) > 0 || amount.Sign() <= 0 && l.requires(name) {
				return l.name
			}
		}
	}
	for _, l := range applying {
		l.subtract(usage)
	}
	s.reserved++
	return ""
}

// requires reports whether the quota makes the API server reject pods that do not request a resource.
// Without this check, such placeholders would be unlimited.
func (l *limit) requires(name corev1.ResourceName) bool {
	requested := corev1.ResourceName(strings.TrimPrefix(string(name), "requests."))
	return l.quota != nil && (requested == corev1.ResourceCPU || requested == corev1.ResourceMemory)
}

func (l *limit) subtract(usage corev1.ResourceList) {
	for name, remaining := range l.remaining {
		remaining.Sub(usage[name])
		l.remaining[name] = remaining
	}
}

// usageOf returns a pod's usage under every name that a quota may use for it.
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

// appliesTo treats an unknown quota scope as matching, which errs towards fewer machines.
func (l *limit) appliesTo(pod *corev1.Pod) bool {
	if l.quota == nil {
		return true
	}
	var scopes []corev1.ScopedResourceSelectorRequirement
	if selector := l.quota.Spec.ScopeSelector; selector != nil {
		scopes = slices.Clone(selector.MatchExpressions)
	}
	for _, scope := range l.quota.Spec.Scopes {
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
