package disruption

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/rest"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

var evictions = promauto.With(ctrlmetrics.Registry).NewCounter(prometheus.CounterOpts{Name: "podtide_evictions_total", Help: "Pods evicted."})

// EvictOnce returns a drain.Drainer's Evict function. An eviction that a PodDisruptionBudget blocks may come back with
// Retry-After, and the usual client would wait for that long.
func EvictOnce(core rest.Interface) func(context.Context, *policyv1.Eviction) error {
	return func(ctx context.Context, eviction *policyv1.Eviction) error {
		return core.Post().Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).
			SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	}
}

// RecordEvictions returns a drain.Drainer's Evicted function, which counts the eviction and records an Event on the pod.
func RecordEvictions(recorder objects.Recorder) func(*corev1.Pod, *corev1.Node) {
	return func(pod *corev1.Pod, node *corev1.Node) {
		evictions.Inc()
		recorder.Event(pod, corev1.EventTypeNormal, "Evicted", "Drain", fmt.Sprintf("evicted from node %s: %s", node.Name, plan.MarksOf(node).For))
	}
}
