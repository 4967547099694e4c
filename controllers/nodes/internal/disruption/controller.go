// Package disruption carries out the disruption that a plan asks for: it marks and cordons nodes, evicts their pods, and
// deletes the NodeRequest of each node that it has emptied. The lifecycle controller then terminates the machine.
package disruption

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// stepTimeout limits how long evictions go on under one plan if no newer plan arrives.
const stepTimeout = time.Minute

// Controller drains nodes on its own workers, so that a slow eviction never delays planning. It is keyed by node name.
// Each plan allows one step of each of its drains.
type Controller struct {
	Client   client.Client
	Recorder objects.Recorder
	Drainer  *drain.Drainer
	Now      func() time.Time

	mutex   sync.Mutex
	queue   workqueue.TypedInterface[ctrl.Request]
	allowed map[string]drainStep
	running map[string]context.CancelFunc
}

type drainStep struct {
	drain.Options
	request *v1alpha1.NodeRequest
}

// SetupWithManager adds the controller to a manager.
func (c *Controller) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).Named("drain").WatchesRawSource(c).
		WithOptions(controller.Options{MaxConcurrentReconciles: objects.ParallelWrites, ReconciliationTimeout: stepTimeout}).
		Complete(c)
}

// Start implements source.Source, which gives SetDrains the work queue. A drain that was set earlier is queued by the next plan.
func (c *Controller) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.queue = queue
	return nil
}

// String names the source in controller-runtime's log, which would otherwise print the whole struct.
func (c *Controller) String() string { return "plans" }

// SetDrains queues one step of each planned drain, and cancels the running steps that are no longer planned.
func (c *Controller) SetDrains(planned []plan.Drain, groups map[string]*v1alpha1.NodeGroup) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.allowed = make(map[string]drainStep, len(planned))
	for _, p := range planned {
		c.allowed[p.Node.Name] = drainStep{request: p.Request, Options: drain.Options{
			Node: p.Node, AllowedPods: p.Pods, EmptyNode: p.Remove, StartFirst: p.StartFirst,
			DetachDeadline: plan.MarksOf(p.Node).DrainingSince.Add(planner.DrainTimeout(groups[p.Request.Spec.Group])),
		}}
		if c.queue != nil {
			c.queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(p.Node)})
		}
	}
	for node, cancel := range c.running {
		if _, allowed := c.allowed[node]; !allowed {
			cancel()
		}
	}
}

// Reconcile runs one step of a node's drain.
func (c *Controller) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	stepCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	step, allowed := c.beginStep(key.Name, cancel)
	defer c.finishStep(key.Name)
	if !allowed {
		return ctrl.Result{}, nil
	}
	waitingFor, err := c.Drainer.Step(stepCtx, step.Options, c.Now())
	if err == nil && waitingFor == "" && step.EmptyNode {
		err = c.Client.Delete(stepCtx, step.request.DeepCopy(), client.Preconditions{UID: &step.request.UID})
	}
	ctrl.LoggerFrom(ctx).V(1).Info("Draining", "waitingFor", waitingFor)
	if stepCtx.Err() != nil && ctx.Err() == nil {
		// A newer plan canceled the step.
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, objects.IgnoreConflict(err)
}

func (c *Controller) beginStep(node string, cancel context.CancelFunc) (step drainStep, allowed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	step, allowed = c.allowed[node]
	delete(c.allowed, node)
	if c.running == nil {
		c.running = map[string]context.CancelFunc{}
	}
	c.running[node] = cancel
	return step, allowed
}

func (c *Controller) finishStep(node string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.running, node)
}
