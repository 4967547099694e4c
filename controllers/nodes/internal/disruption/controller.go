package nodes

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// drainStepTimeout bounds how old the plan behind an eviction may be if no newer one comes.
const drainStepTimeout = time.Minute

// drains evicts pods on workers of its own, so that a slow eviction delays no plan. It is keyed by node.
// Each plan allows one step of a drain, and stops the steps that it no longer allows.
type drains struct {
	*edges

	mutex   sync.Mutex
	queue   workqueue.TypedInterface[ctrl.Request]
	allowed map[string]allowedDrain
	running map[string]context.CancelFunc
}

type allowedDrain struct {
	drain.Options
	request *v1alpha1.NodeRequest
}

func newDrains(e *edges) *drains { return &drains{edges: e, running: map[string]context.CancelFunc{}} }

func (d *drains) addTo(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).Named("drain").WatchesRawSource(d).
		WithOptions(controller.Options{MaxConcurrentReconciles: parallelWrites, ReconciliationTimeout: drainStepTimeout}).
		Complete(d)
}

// Start makes drains the source of its own work. A drain that was allowed earlier comes again with the next plan.
func (d *drains) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.queue = queue
	return nil
}

// String keeps the controller's log from printing every drain.
func (d *drains) String() string { return "plans" }

func (d *drains) allow(planned []plan.Drain, groups map[string]*v1alpha1.NodeGroup) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.allowed = make(map[string]allowedDrain, len(planned))
	for _, p := range planned {
		d.allowed[p.Node.Name] = allowedDrain{request: p.Request, Options: drain.Options{
			Node: p.Node, AllowedPods: p.Pods, EmptyNode: p.Remove, StartFirst: p.StartFirst,
			DetachDeadline: plan.MarksOf(p.Node).DrainingSince.Add(planner.DrainTimeout(groups[p.Request.Spec.Group])),
		}}
		if d.queue != nil {
			d.queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(p.Node)})
		}
	}
	for node, stop := range d.running {
		if _, allowed := d.allowed[node]; !allowed {
			stop()
		}
	}
}

func (d *drains) begin(node string, stop context.CancelFunc) (step allowedDrain, allowed bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	step, allowed = d.allowed[node]
	delete(d.allowed, node)
	d.running[node] = stop
	return step, allowed
}

func (d *drains) finish(node string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.running, node)
}

func (d *drains) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	stoppable, stop := context.WithCancel(ctx)
	defer stop()
	step, allowed := d.begin(key.Name, stop)
	defer d.finish(key.Name)
	if !allowed {
		return ctrl.Result{}, nil
	}
	waitingFor, err := d.drainer.Step(stoppable, step.Options, d.now())
	if err == nil && waitingFor == "" && step.EmptyNode {
		err = d.client.Delete(stoppable, step.request.DeepCopy(), client.Preconditions{UID: &step.request.UID})
	}
	ctrl.LoggerFrom(ctx).V(1).Info("Draining", "waitingFor", waitingFor)
	if stoppable.Err() != nil && ctx.Err() == nil {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, ignoreOutrun(err)
}
