// Package disruption carries out the Disruptions that a plan asks for: it stores them, marks and cordons their nodes, evicts the
// pods, and deletes the NodeRequest of each node that it has emptied. The lifecycle controller then terminates the machine.
// It also evicts the pods of a machine that must go whatever the plan says, so that no other controller evicts any.
package disruption

import (
	"cmp"
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// stepTimeout limits how long evictions go on under one plan if no newer plan arrives.
const stepTimeout = time.Minute

// Controller drains nodes on its own workers, so that a slow eviction delays neither planning nor a call to a cloud. It is keyed
// by node name. It runs only the steps that it is given, so every eviction follows a check that the node should still go.
type Controller struct {
	Client   client.Client
	Recorder objects.Recorder
	Drainer  *drain.Drainer
	Now      func() time.Time

	mutex sync.Mutex
	queue workqueue.TypedInterface[ctrl.Request]
	// planned holds the next step of each drain in the last plan, and terminating that of each machine that must go.
	planned, terminating map[string]drainStep
	// running cancels the planned steps that are in progress.
	running map[string]context.CancelFunc
	// blockedBy holds what refused an eviction in the last step on a terminating machine. Its entries expire, since
	// nothing tells this controller that a machine is gone.
	blockedBy *cache.Expiring
}

type drainStep struct {
	drain.Options
	// request is set for a planned step.
	request *v1alpha1.NodeRequest
}

// New returns a controller with nothing to do.
func New(c client.Client, recorder objects.Recorder, drainer *drain.Drainer, now func() time.Time) *Controller {
	return &Controller{
		Client: c, Recorder: recorder, Drainer: drainer, Now: now,
		terminating: map[string]drainStep{}, running: map[string]context.CancelFunc{}, blockedBy: cache.NewExpiring(),
	}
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
	c.planned = make(map[string]drainStep, len(planned))
	for _, p := range planned {
		c.planned[p.Node.Name] = drainStep{request: p.Request, Options: drain.Options{
			Node: p.Node, AllowedPods: p.Pods, EmptyNode: p.Remove, StartFirst: p.StartFirst,
			DetachDeadline: plan.MarksOf(p.Node).DrainingSince.Add(nodestate.DrainTimeout(groups[p.Request.Spec.Group])),
		}}
		c.enqueue(p.Node)
	}
	for node, cancel := range c.running {
		if _, allowed := c.planned[node]; !allowed {
			cancel()
		}
	}
}

// DrainTerminating queues one step of the drain of a machine whose NodeRequest is deleted or has failed. It returns what the
// drain is waiting for, or "" once it is done.
func (c *Controller) DrainTerminating(ctx context.Context, options drain.Options) (waitingFor string, err error) {
	waitingFor, evicts, err := c.Drainer.Check(ctx, options, c.Now())
	c.mutex.Lock()
	defer c.mutex.Unlock()
	node := options.Node.Name
	if !evicts {
		return waitingFor, err
	}
	c.terminating[node] = drainStep{Options: options}
	c.enqueue(options.Node)
	blockedBy, _ := c.blockedBy.Get(node)
	reason, _ := blockedBy.(string)
	return cmp.Or(reason, waitingFor), nil
}

func (c *Controller) enqueue(node *corev1.Node) {
	if c.queue != nil {
		c.queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(node)})
	}
}

// Reconcile runs one step of a node's drain.
func (c *Controller) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	stepCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	step, allowed := c.beginStep(key.Name, cancel)
	if !allowed {
		return ctrl.Result{}, nil
	}
	waitingFor, blockedBy, err := c.Drainer.Step(stepCtx, step.Options, c.Now())
	if err != nil {
		blockedBy = "an eviction to succeed: " + err.Error()
	}
	defer c.finishStep(step, blockedBy)
	if err == nil && waitingFor == "" && step.EmptyNode && step.request != nil {
		err = c.Client.Delete(stepCtx, step.request.DeepCopy(), client.Preconditions{UID: &step.request.UID})
	}
	ctrl.LoggerFrom(ctx).V(1).Info("Draining", "waitingFor", cmp.Or(blockedBy, waitingFor))
	if stepCtx.Err() != nil && ctx.Err() == nil {
		// A newer plan canceled the step.
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, objects.IgnoreConflict(err)
}

func (c *Controller) beginStep(node string, cancel context.CancelFunc) (step drainStep, allowed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	defer delete(c.planned, node)
	if step, allowed = c.terminating[node]; allowed {
		delete(c.terminating, node)
	} else if step, allowed = c.planned[node]; allowed {
		c.running[node] = cancel
	}
	return step, allowed
}

func (c *Controller) finishStep(step drainStep, blockedBy string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.running, step.Node.Name)
	if step.request == nil {
		c.blockedBy.Set(step.Node.Name, blockedBy, stepTimeout)
	}
}
