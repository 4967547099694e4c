// Package hours runs the controllers that put workloads to sleep outside working hours, wake them, and update each Schedule's status.
// A replica count is lowered only in the write that saves it, and only if the workload has not changed since it was read.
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
	"github.com/podtide/podtide/internal/hours/responder/endpoints"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	kubeevent "github.com/podtide/podtide/internal/kube/event"
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=list;watch;patch
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=list;watch;patch
// +kubebuilder:rbac:groups=keda.sh,resources=scaledobjects,verbs=list;watch;patch
// +kubebuilder:rbac:groups=kubeflow.org,resources=notebooks,verbs=list;watch;patch
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=list;watch;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=namespaces;pods,verbs=list;watch
// +kubebuilder:rbac:groups=podtide.io,resources=schedules;namespaceschedules;noderequests,verbs=list;watch
// +kubebuilder:rbac:groups=podtide.io,resources=schedules/status;namespaceschedules/status,verbs=patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Leader election, which still writes core Events:
// +kubebuilder:rbac:namespace=podtide-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:namespace=podtide-system,groups=coordination.k8s.io,resources=leases,resourceNames=podtide-hours,verbs=get;update
// +kubebuilder:rbac:namespace=podtide-system,groups="",resources=events,verbs=create;patch

// Options are the settings of working hours.
type Options struct {
	// Namespace is the one that Podtide runs in, where nothing sleeps.
	Namespace string
	// Scalable names additional CRDs whose resources can sleep. Each needs a scale subresource.
	Scalable []string
	// Suspendable holds rules for custom resources that a field or an annotation suspends, as CRD:PATH=VALUE.
	Suspendable []string
	// BarePods turns on the eviction of pods that have the label podtide.io/stop-when-asleep and no controller.
	BarePods bool
	// Prometheus is the URL of the server that has the use of GPUs, for Schedules with spec.idle.
	Prometheus string
	// ResponderWakeFor, if above zero, sends sleeping workloads' HTTP traffic to the responder, whose button wakes a namespace
	// for that long. The manager's cache must then have ResponderCacheOptions.
	ResponderWakeFor time.Duration
	// Now reads the clock. The default is time.Now.
	Now func() time.Time
}

// dependencies are shared by all the controllers.
type dependencies struct {
	// cache is used for reads, because the client would call the API server for unstructured kinds.
	cache    client.Reader
	live     client.Reader
	client   client.Client
	gatherer *inputs.Gatherer
	events   events.EventRecorder
	now      func() time.Time
	kinds    *kindControllers
	savings  *savingsBuffer
	// gpus is nil if there is no Prometheus.
	gpus *gpuReconciler
	// responder is nil if it is turned off.
	responder *endpoints.Controller
}

// Add registers the controllers with a manager.
func Add(manager ctrl.Manager, options Options) error {
	if options.Now == nil {
		options.Now = time.Now
	}
	// Round(0) strips the monotonic reading, so that times compare by the wall clock even after it jumps.
	now := func() time.Time { return options.Now().Round(0) }
	deps := &dependencies{
		cache: manager.GetCache(), live: manager.GetAPIReader(), client: manager.GetClient(), events: kubeevent.Distinct(manager.GetEventRecorder("podtide-hours")),
		now: now, savings: &savingsBuffer{timers: newTimers(now)},
	}
	extra := inputs.ExtraKinds{Scalable: options.Scalable, Suspendable: options.Suspendable, BarePods: options.BarePods}
	rules, err := extra.Rules()
	if err != nil {
		return err
	}
	deps.kinds = &kindControllers{dependencies: deps, manager: manager, extra: extra, rules: rules}
	deps.gatherer = &inputs.Gatherer{Reader: deps.cache, OwnNamespace: options.Namespace, Kinds: deps.kinds.list}
	if options.Prometheus != "" {
		if err := addGPUReconciler(manager, deps, options.Prometheus); err != nil {
			return err
		}
	}

	ctx := context.Background()
	for _, object := range inputs.IndexedObjects() {
		if err := manager.GetFieldIndexer().IndexField(ctx, object, inputs.Index, inputs.IndexKeys); err != nil {
			return err
		}
	}
	return errors.Join(
		(&scheduleReconciler{dependencies: deps, timers: deps.savings.timers}).addTo(manager),
		(&namespaceScheduleReconciler{dependencies: deps, timers: newTimers(now)}).addTo(manager),
		addResponder(manager, deps, options.ResponderWakeFor),
		deps.kinds.start(ctx),
	)
}

// CacheOptions are for a manager that runs only working hours. A namespace label can put any workload to sleep,
// so all workloads are cached, without their large fields.
func CacheOptions() cache.Options {
	trimPod := kubecache.Transform()
	return kubecache.Paged(cache.Options{DefaultTransform: func(cached any) (any, error) {
		switch object := cached.(type) {
		case *corev1.Pod:
			return trimPod(object)
		case metav1.Object:
			trim(object)
			kubecache.ShareMaps(object)
		}
		return cached, nil
	}})
}
