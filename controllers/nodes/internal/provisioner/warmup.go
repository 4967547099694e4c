package provisioner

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
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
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
	// warmUpRefresh is how often workloads are listed while they need placeholders. warmUpRetry replaces it after an error.
	warmUpRefresh = time.Minute
	warmUpRetry   = 10 * time.Second
)

var placeholdersGauge = metrics.NewGauge("podtide_warm_up_pods", "Pods that nodes are launched or held for ahead of waking.")

// WarmUp keeps placeholder pods for the workloads that are about to wake. It lists workloads from the API server, and only
// around the start of a Schedule's window, so that the node controllers need not cache every workload.
type WarmUp struct {
	Client client.Client
	Live   client.Reader
	// Namespace, Scalable and Now are the same as for the working-hours controller. Now may be nil.
	Namespace string
	Scalable  []string
	Now       func() time.Time
	// Off leaves it with no placeholders, and reading nothing.
	Off bool

	// loading is true until the Schedules and their workloads have been read once.
	loading atomic.Bool

	// Only the goroutine that Start begins uses these.
	hours     *inputs.Gatherer
	served    *forecast.ClusterPolicies
	openings  string
	refreshAt time.Time

	mu      sync.Mutex
	demands []warmup.Demand
}

func (w *WarmUp) clock() time.Time {
	if w.Now == nil {
		return time.Now().Round(0)
	}
	return w.Now().Round(0)
}

// addPlaceholders adds a placeholder to the snapshot for each expected pod that does not exist yet.
func (w *WarmUp) addPlaceholders(cluster *plan.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	cluster.Placeholders, w.demands = warmup.Placeholders(w.demands, cluster.Pods, w.clock())
	warming := 0
	for _, placeholder := range cluster.Placeholders {
		if placeholder.Demand == scheduling.DemandWarmUp {
			warming++
		}
	}
	placeholdersGauge.Set(float64(warming))
}

// Start implements source.Source. It checks the Schedules every second, and queues a plan when the placeholders change.
func (w *WarmUp) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	if w.Off {
		return nil
	}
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

// String names the source in controller-runtime's log, which would otherwise print the whole struct.
func (w *WarmUp) String() string { return "warm-up" }

// nearWindows describes each set of hours whose window is about to open, or has just opened.
func (w *WarmUp) nearWindows(ctx context.Context, now time.Time) (active []string, err error) {
	if w.hours == nil {
		w.hours = &inputs.Gatherer{Reader: w.Client, OwnNamespace: w.Namespace}
	}
	all, err := w.hours.Hours(ctx)
	for _, schedule := range all {
		if opens := warmup.WakeTime(schedule, now); !opens.IsZero() {
			active = append(active, fmt.Sprint(schedule.Name, schedule.Generation, opens, warmup.IsWarmingUp(schedule, now)))
		}
	}
	slices.Sort(active)
	return slices.Compact(active), err
}

func (w *WarmUp) tick(ctx context.Context) (changed bool, err error) {
	now := w.clock()
	active, err := w.nearWindows(ctx, now)
	if err != nil {
		return false, err
	}
	openings := fmt.Sprint(active)
	if openings == w.openings && (len(active) == 0 || now.Before(w.refreshAt)) {
		return false, nil
	}
	w.openings, w.refreshAt = openings, now.Add(warmUpRefresh)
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

// replace stores new demands. It keeps the old ones of workloads that have just woken, whose pods may not exist yet.
func (w *WarmUp) replace(fresh []warmup.Demand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, owners := w.clock(), map[string]bool{}
	for _, demand := range fresh {
		owners[demand.Owner] = true
	}
	for _, demand := range w.demands {
		if !owners[demand.Owner] && !now.Before(demand.WakeTime) {
			fresh = append(fresh, demand)
		}
	}
	w.demands = fresh
}

func (w *WarmUp) read(ctx context.Context, now time.Time) ([]warmup.Demand, error) {
	log := ctrl.Log.WithName("nodes")
	pods, err := snapshot.Pods(ctx, w.Client)
	var claims corev1.PersistentVolumeClaimList
	if err := errors.Join(err, w.Client.List(ctx, &claims, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	kinds := slices.DeleteFunc(slices.Clone(hours.Kinds), func(kind *hours.Kind) bool { return kind == hours.CronJobs })
	for _, crd := range w.Scalable {
		kind, err := inputs.ScalableKind(ctx, w.Live, crd)
		if err == nil {
			_, err = inputs.List(ctx, w.Live, kind, client.Limit(1))
		}
		if err == nil && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		} else if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			log.Error(err, "Cannot warm up a scalable resource", "crd", crd)
		}
	}
	if w.served == nil {
		w.served = &forecast.ClusterPolicies{Reader: w.Live, Namespace: w.Namespace}
	}
	q := forecast.Options{Reader: objects.CachedGets{Reader: w.Live, Cache: w.Client}, Policies: w.served, OwnNamespace: w.Namespace, At: now}
	workloads, err := inputs.Read(ctx, inputs.Query{Reader: q.Reader, Kinds: kinds, Pods: pods, OwnNamespace: q.OwnNamespace, Now: now})
	if err != nil {
		return nil, err
	}
	demands, warnings, err := forecast.WarmUp(ctx, q, workloads.Entries, warmup.Cluster{Pods: pods, Claims: claims.Items})
	if len(warnings) > 0 {
		log.Info("Some workloads cannot be fully warmed up; `podtide plan` lists every case", "cases", len(warnings), "first", warnings[0])
	}
	return demands, err
}
