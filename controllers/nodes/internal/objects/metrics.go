package nodes

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/metrics"
)

var (
	registry = promauto.With(ctrlmetrics.Registry)

	planSeconds = registry.NewHistogram(prometheus.HistogramOpts{
		Name: "podtide_plan_duration_seconds", Help: "Time to read the caches and make a whole plan.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	})
	startSeconds = registry.NewHistogramVec(prometheus.HistogramOpts{
		Name: "podtide_node_start_duration_seconds", Help: "Time from the request for a machine until its node is ready for pods.",
		Buckets: []float64{15, 30, 45, 60, 90, 120, 180, 300, 600, 1200},
	}, []string{"group"})
	launchesCounter = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "podtide_launches_total", Help: "Machines requested, by the reason's code.",
	}, []string{"group", "code"})
	failuresCounter = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "podtide_launch_failures_total", Help: "Machines given up before they became ready nodes, or taken back by the cloud.",
	}, []string{"group", "reason"})
	removalsCounter = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "podtide_removals_total", Help: "Nodes removed, by the reason's code.",
	}, []string{"group", "code"})
	cloudErrorsCounter = registry.NewCounterVec(prometheus.CounterOpts{
		Name: "podtide_cloud_errors_total", Help: "Calls to a group's cloud that failed, by reason: credentials, denied, no-capacity, quota or other.",
	}, []string{"group", "reason"})
	evictionsCounter = registry.NewCounter(prometheus.CounterOpts{
		Name: "podtide_evictions_total", Help: "Pods evicted.",
	})
)

// groupCounters start at zero for each group, since Prometheus's increase() can't see a series' first step.
var groupCounters = map[*prometheus.CounterVec][]string{
	launchesCounter: {"pending-pods", "replacement"},
	failuresCounter: {v1alpha1.FailureNoCapacity, v1alpha1.FailureQuota, v1alpha1.FailureLaunch, v1alpha1.FailureBootTimeout},
	removalsCounter: {
		plan.CodeEmpty, plan.CodeUnderused, plan.CodeReplaced, plan.CodeUnready, plan.CodeExpired, plan.CodeDeleted,
	},
	cloudErrorsCounter: {"credentials", "denied", "no-capacity", "quota", "other"},
}

func recordPlan(cluster *plan.Snapshot, plan *plan.Plan, began time.Time, took time.Duration) {
	planSeconds.Observe(took.Seconds())
	board.Post(readGauges(cluster, plan, began))
	groups := sets.New[string]()
	for _, group := range cluster.Groups {
		groups.Insert(group.Name)
		startSeconds.WithLabelValues(group.Name)
		for counter, values := range groupCounters {
			for _, value := range values {
				counter.WithLabelValues(group.Name, value)
			}
		}
	}
	metrics.Prune(startSeconds.MetricVec, "group", groups.Has)
	for counter := range groupCounters {
		metrics.Prune(counter.MetricVec, "group", groups.Has)
	}
}

// recordStart passes over adopted machines, and nodes that were ready before.
func recordStart(request *v1alpha1.NodeRequest, before v1alpha1.Phase, now time.Time) {
	if request.Spec.AdoptedProviderID == "" && before != v1alpha1.PhaseDraining {
		startSeconds.WithLabelValues(request.Spec.Group).Observe(now.Sub(request.CreationTimestamp.Time).Seconds())
	}
}

func recordCloudError(group *v1alpha1.NodeGroup, err error) {
	if reason := cloudErrorReason(err); reason != "" {
		cloudErrorsCounter.WithLabelValues(group.Name, reason).Inc()
	}
}

// cloudErrorReason is empty for the answers that are part of normal work.
func cloudErrorReason(err error) string {
	switch denied, isDenied := errors.AsType[*cloud.AccessDeniedError](err); {
	case err == nil, errors.Is(err, cloud.ErrScalesByTargetSize), errors.Is(err, cloud.ErrConflict), errors.Is(err, context.Canceled):
		return ""
	case isDenied && denied.Credentials:
		return "credentials"
	case isDenied:
		return "denied"
	case errors.Is(err, cloud.ErrNoCapacity):
		return "no-capacity"
	case errors.Is(err, cloud.ErrQuota):
		return "quota"
	}
	return "other"
}
