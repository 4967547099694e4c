// Package hours puts workloads to sleep outside their working hours, wakes them, and reports each Schedule's state.
// A replica count is lowered only by the write that saves it, and only if the workload is still as it was read.
package hours

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/hours/inputs"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=list;watch;patch
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=list;watch;patch
// +kubebuilder:rbac:groups=keda.sh,resources=scaledobjects,verbs=list;watch;patch
// +kubebuilder:rbac:groups=kubeflow.org,resources=notebooks,verbs=list;watch;patch
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=list;watch;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=namespaces;pods,verbs=list;watch
// +kubebuilder:rbac:groups=podtide.io,resources=schedules;noderequests,verbs=list;watch
// +kubebuilder:rbac:groups=podtide.io,resources=schedules/status,verbs=patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Leader election, which still writes core Events:
// +kubebuilder:rbac:namespace=podtide-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:namespace=podtide-system,groups=coordination.k8s.io,resources=leases,resourceNames=podtide-hours,verbs=get;update
// +kubebuilder:rbac:namespace=podtide-system,groups="",resources=events,verbs=create;patch

// Options are the settings of working hours.
type Options struct {
	// Namespace is Podtide's own, which never sleeps.
	Namespace string
	// Scalable names the CRDs of further resources to put to sleep. Each needs a scale subresource.
	Scalable []string
	// Now reads the clock. The default is time.Now.
	Now func() time.Time
}

// dependencies are what the controllers share.
type dependencies struct {
	// cache is read instead of the client, which would ask the API server for the kinds that it has no types for.
	cache    client.Reader
	client   client.Client
	gatherer *inputs.Gatherer
	events   events.EventRecorder
	now      func() time.Time
	kinds    *kindControllers
	savings  *savingsBuffer
}

// Add registers the controllers with a manager.
func Add(manager ctrl.Manager, options Options) error {
	if options.Now == nil {
		options.Now = time.Now
	}
	// Without its monotonic reading, a time compares by the wall clock even after that has been stepped.
	now := func() time.Time { return options.Now().Round(0) }
	e := &dependencies{
		cache: manager.GetCache(), client: manager.GetClient(), events: manager.GetEventRecorder("podtide-hours"),
		now: now, savings: &savingsBuffer{timers: newTimers(now)},
	}
	e.kinds = &kindControllers{dependencies: e, manager: manager, scalable: options.Scalable}
	e.gatherer = &inputs.Gatherer{Reader: e.cache, OwnNamespace: options.Namespace, Kinds: e.kinds.list}

	ctx := context.Background()
	for _, object := range inputs.IndexedObjects() {
		if err := manager.GetFieldIndexer().IndexField(ctx, object, inputs.Index, inputs.IndexKeys); err != nil {
			return err
		}
	}
	return errors.Join((&scheduleReconciler{dependencies: e, timers: e.savings.timers}).addTo(manager), e.kinds.start(ctx))
}

// CacheOptions suit a manager that runs working hours alone. A namespace's label can put any workload to sleep,
// so all are cached, but without the parts that make them large.
func CacheOptions() cache.Options {
	trimPod := kubecache.Transform()
	return kubecache.Paged(cache.Options{DefaultTransform: func(cached any) (any, error) {
		switch object := cached.(type) {
		case *corev1.Pod:
			return trimPod(object)
		case metav1.Object:
			trim(object)
		}
		return cached, nil
	}})
}
