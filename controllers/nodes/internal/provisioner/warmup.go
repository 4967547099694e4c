package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/forecast/warmup"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/metrics"
)

// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=list
// +kubebuilder:rbac:groups=keda.sh,resources=scaledobjects,verbs=list
// +kubebuilder:rbac:groups=kubeflow.org,resources=notebooks,verbs=list
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=list
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=list
// +kubebuilder:rbac:groups="",resources=resourcequotas;limitranges,verbs=list
// +kubebuilder:rbac:groups=scheduling.k8s.io,resources=priorityclasses,verbs=list
// +kubebuilder:rbac:groups=node.k8s.io,resources=runtimeclasses,verbs=list
// +kubebuilder:rbac:namespace=podtide-system,groups="",resources=configmaps,resourceNames=podtide-revision,verbs=get

const (
	// warmUpRefresh is how often workloads are read again while a Schedule warms up, and warmUpRetry how soon after a failure.
	warmUpRefresh = time.Minute
	warmUpRetry   = 10 * time.Second
)

var standInsGauge = metrics.NewGauge("podtide_warm_up_pods", "Pods that nodes are launched or held for ahead of waking.")

// warming keeps the stand-ins for workloads that are about to wake. It asks the API server only while a Schedule
// warms up, so that the node controllers need no cache of every workload.
type warming struct {
	*edges
	// loading is set until the first look at the Schedules and their workloads has ended.
	loading atomic.Bool

	// Only the goroutine that Start begins uses these.
	parsed    map[scheduleVersion]*hours.Schedule
	served    *forecast.Served
	phase     string
	refreshAt time.Time

	mu      sync.Mutex
	demands []warmup.Demand
}

type scheduleVersion struct {
	uid        types.UID
	generation int64
}

func (w *warming) clock() time.Time {
	if w.options.HoursNow == nil {
		return time.Now().Round(0)
	}
	return w.options.HoursNow().Round(0)
}

// addStandIns gives a snapshot the pods that are expected and don't exist yet.
func (w *warming) addStandIns(cluster *plan.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var standIns []*corev1.Pod
	standIns, w.demands = warmup.Placeholders(w.demands, cluster.Pods, w.clock())
	cluster.Pods = append(slices.Clip(cluster.Pods), standIns...)
	standInsGauge.Set(float64(len(standIns)))
}

// Start makes warming a source of plans. It follows the wall clock, as working hours do.
func (w *warming) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	tick := func(ctx context.Context) {
		bounded, cancel := context.WithTimeout(ctx, warmUpRefresh)
		defer cancel()
		changed, err := w.tick(bounded)
		if err != nil && ctx.Err() == nil {
			ctrl.Log.WithName("nodes").Error(err, "Could not warm up, and will try again")
		}
		if w.loading.Swap(false) || changed {
			queue.Add(ctrl.Request{})
		}
	}
	w.loading.Store(true)
	go wait.UntilWithContext(ctx, tick, time.Second)
	return nil
}

// String keeps the controller's log from printing every stand-in.
func (w *warming) String() string { return "warm-up" }

func (w *warming) tick(ctx context.Context) (changed bool, err error) {
	var schedules v1alpha1.ScheduleList
	if err := w.client.List(ctx, &schedules, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	now, parsed := w.clock(), map[scheduleVersion]*hours.Schedule{}
	var active []string
	for i := range schedules.Items {
		schedule := &schedules.Items[i]
		version := scheduleVersion{schedule.UID, schedule.Generation}
		if parsed[version] = w.parsed[version]; parsed[version] == nil {
			parsed[version] = hours.NewSchedule(schedule)
		}
		if opens := warmup.Opening(parsed[version], now); !opens.IsZero() {
			active = append(active, fmt.Sprint(version, opens))
		}
	}
	slices.Sort(active)
	w.parsed = parsed
	phase := fmt.Sprint(active)
	if phase == w.phase && (len(active) == 0 || now.Before(w.refreshAt)) {
		return false, nil
	}
	w.phase, w.refreshAt = phase, now.Add(warmUpRefresh)
	var fresh []warmup.Demand
	if len(active) > 0 {
		if fresh, err = w.read(ctx, now); err != nil {
			w.refreshAt = now.Add(warmUpRetry)
			return false, err
		}
	}
	w.replace(fresh)
	return true, nil
}

// replace keeps the demands of workloads that have just woken: they no longer show as asleep, and their pods may not exist yet.
func (w *warming) replace(fresh []warmup.Demand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, owners := w.clock(), map[string]bool{}
	for _, demand := range fresh {
		owners[demand.Owner] = true
	}
	for _, demand := range w.demands {
		if !owners[demand.Owner] && !now.Before(demand.Opens) {
			fresh = append(fresh, demand)
		}
	}
	w.demands = fresh
}

func (w *warming) read(ctx context.Context, now time.Time) ([]warmup.Demand, error) {
	log := ctrl.Log.WithName("nodes")
	pods, err := snapshot.Pods(ctx, w.client)
	var claims corev1.PersistentVolumeClaimList
	if err := errors.Join(err, w.client.List(ctx, &claims, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	kinds := slices.DeleteFunc(slices.Clone(hours.Kinds), func(kind *hours.Kind) bool { return kind == hours.CronJobs })
	for _, crd := range w.options.Scalable {
		kind, err := inputs.Scalable(ctx, w.live, crd)
		if err == nil {
			_, err = inputs.List(ctx, w.live, kind, client.Limit(1))
		}
		if err == nil && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		} else if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			log.Error(err, "Cannot warm up a scalable resource", "crd", crd)
		}
	}
	if w.served == nil {
		w.served = &forecast.Served{Reader: w.live, Namespace: w.options.Namespace}
	}
	q := forecast.Question{Reader: cachedGets{w.live, w.client}, Served: w.served, OwnNamespace: w.options.Namespace, At: now}
	entries, err := inputs.Read(ctx, inputs.Query{Reader: q.Reader, Kinds: kinds, Pods: pods, OwnNamespace: q.OwnNamespace, Now: now})
	if err != nil {
		return nil, err
	}
	demands, warnings, err := forecast.WarmUp(ctx, q, entries, warmup.Cluster{Pods: pods, Claims: claims.Items})
	if len(warnings) > 0 {
		log.Info("Warm-up falls short; `podtide plan` lists every case", "cases", len(warnings), "first", warnings[0])
	}
	return demands, err
}

// cachedGets lists from the API server, and gets a policy's facts, which are namespaces, claims and volumes, from the cache.
type cachedGets struct {
	client.Reader
	cache client.Reader
}

func (r cachedGets) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return r.cache.Get(ctx, key, object, options...)
}
