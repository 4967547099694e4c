// Package extender is the scheduler extender that runs beside the packing scheduler. It keeps a placement.Cluster current, and
// answers the scheduler's filter calls from it. It holds no Lease, since each replica of the scheduler has its own.
package extender

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/internal/autoscaling/placement"
)

// +kubebuilder:rbac:groups="",resources=pods;nodes,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch
// +kubebuilder:rbac:groups=podtide.io,resources=noderequests,verbs=list;watch
// +kubebuilder:rbac:namespace=podtide-system,groups="",resources=configmaps,resourceNames=podtide-reservations,verbs=list;watch

// maxRequestBytes holds the largest pod, and the names of 5,000 nodes.
const maxRequestBytes = 8 << 20

var decisions = promauto.With(ctrlmetrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "podtide_placement_decisions_total", Help: "Calls from the packing scheduler, by what the pod was offered: reserved, unreserved or refused.",
}, []string{"outcome"})

type extender struct {
	address string
	client  client.Client
	synced  []toolscache.InformerSynced
	serving atomic.Bool

	mutex   sync.Mutex
	cluster *placement.Cluster
	// retries holds the pods that the scheduler is to be asked to try again.
	retries sets.Set[types.NamespacedName]
}

// Add adds the extender to a manager that was made with CacheOptions. It returns a check that passes once it is listening.
func Add(m ctrl.Manager, address string) (healthz.Checker, error) {
	e := &extender{address: address, client: m.GetClient(), cluster: placement.NewCluster(), retries: sets.New[types.NamespacedName]()}
	for _, outcome := range []placement.Outcome{placement.Reserved, placement.Unreserved, placement.Refused} {
		decisions.WithLabelValues(string(outcome))
	}
	return e.check, errors.Join(e.watch(m.GetCache()), m.Add(e))
}

func (e *extender) check(*http.Request) error {
	if !e.serving.Load() {
		return errors.New("the extender is not listening yet")
	}
	return nil
}

// Start listens only once the cluster has loaded. Until then the connection is refused, which costs the scheduler no time.
func (e *extender) Start(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), e.synced...) {
		return nil
	}
	listener, err := net.Listen("tcp", e.address)
	if err != nil {
		return err
	}
	e.serving.Store(true)
	go wait.UntilWithContext(ctx, e.requestRetries, time.Second)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /filter", e.filter)
	server := manager.Server{
		Name: "scheduler extender", Listener: listener, ShutdownTimeout: new(time.Second),
		Server: &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second},
	}
	return server.Start(ctx)
}

func (e *extender) filter(w http.ResponseWriter, r *http.Request) {
	var args extenderv1.ExtenderArgs
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if args.Pod == nil || args.NodeNames == nil {
		http.Error(w, "the request has no Pod or no NodeNames; set nodeCacheCapable: true for this extender", http.StatusBadRequest)
		return
	}
	allowed, outcome := e.decide(args)
	decisions.WithLabelValues(string(outcome)).Inc()
	ctrl.Log.WithName("placement").V(1).Info("Filtered", "pod", client.ObjectKeyFromObject(args.Pod), "outcome", outcome, "nodes", len(allowed))
	// To the scheduler, an empty list means no nodes, and a null one is no answer.
	result := extenderv1.ExtenderFilterResult{NodeNames: new(append([]string{}, allowed...))}
	if outcome == placement.Refused {
		// The pod fits on these nodes as they are, so preempting there would not help.
		result.FailedAndUnresolvableNodes = extenderv1.FailedNodesMap{}
		for _, name := range *args.NodeNames {
			result.FailedAndUnresolvableNodes[name] = placement.RefusedReason
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // It fails only if the scheduler has stopped waiting.
}

func (e *extender) decide(args extenderv1.ExtenderArgs) ([]string, placement.Outcome) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.cluster.Filter(args.Pod, *args.NodeNames, time.Now())
}
