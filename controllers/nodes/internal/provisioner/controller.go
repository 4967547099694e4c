// Package provisioner runs the planner on a snapshot of the cluster and applies the plan. It creates a NodeRequest for each
// launch, hands Disruptions to the disruption controller, and reports the rest in statuses, Events and metrics.
package provisioner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/disruption"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/controllers/nodes/internal/provisioningrequest"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
)

// idleInterval is how often to plan when no object changes. It picks up new prices, and changes of the clock.
const idleInterval = time.Minute

// Controller plans for the whole cluster at once, so it has a single key.
type Controller struct {
	Client       client.Client
	Live         client.Reader
	Recorder     objects.Recorder
	Inventory    *inventory.Cache
	Disruption   *disruption.Controller
	WarmUp       *WarmUp
	Reservations *Reservations
	Requests     *provisioningrequest.Controller
	Now          func() time.Time
	DryRun       bool
	// AutoscalerStatus turns on writing the cluster-autoscaler-status ConfigMap.
	AutoscalerStatus bool

	batcher                   batcher
	autoscalerStatusWrittenAt time.Time

	// These hold what earlier plans reported, so that Events are not repeated.
	reportedUnschedulable map[types.UID]reportedMessage
	reportedShortfalls    map[plan.Shortfall]bool
	reportedPaused        map[string]bool
}

// SetupWithManager adds the controller to a manager. changes tells of the kinds that are watched on demand.
func (c *Controller) SetupWithManager(manager ctrl.Manager, changes <-chan event.GenericEvent) error {
	b := ctrl.NewControllerManagedBy(manager).Named("plan").WithOptions(controller.Options{RateLimiter: objects.RateLimiter(10 * time.Second)})
	for _, kind := range snapshot.Kinds() {
		b = b.Watches(kind, c.batcher.handler(c.Now))
	}
	b = b.WatchesRawSource(source.Channel(changes, c.batcher.handler(c.Now)))
	return b.WatchesRawSource(c.WarmUp).WatchesRawSource(source.Channel(c.Inventory.Changes(), c.batcher.handler(c.Now))).Complete(c)
}

// Reconcile reads the cluster, makes a plan and applies it.
func (c *Controller) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	started := c.Now()
	run := c.batcher.next(started)
	if run.wait > 0 {
		return ctrl.Result{RequeueAfter: run.wait}, nil
	}

	cluster, inventoryLoading, err := c.readCluster(ctx, started)
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("read cluster: %w", err)
	}
	if inventoryLoading {
		// This run may have closed a batch of pending pods. Open it again, so that they are not delayed.
		c.batcher.addDemand(started)
		return ctrl.Result{RequeueAfter: batchIdle}, nil
	}
	// Until warm-up has loaded, a full plan would remove the nodes that are held for workloads about to wake.
	warmUpLoading := c.WarmUp.loading.Load()
	c.WarmUp.addPlaceholders(cluster)
	if err := c.Requests.AddTo(ctx, cluster, started); err != nil {
		return ctrl.Result{}, fmt.Errorf("read ProvisioningRequests: %w", err)
	}
	cluster.Reservations = c.Reservations.read(ctx, started)

	if run.provisionOnly || warmUpLoading {
		planned := planner.Provision(cluster, started)
		requests := requestNames(planned.Launch)
		// This plan knows of no consolidation, so it only adds to the stored reservations.
		planned.Reservations = cluster.Reservations.With(planned.Reservations, requests, started)
		_, reserveErr, launchErr := c.provision(ctx, cluster, &planned, requests, map[string]error{})
		return objects.RequeueOnConflict(ctrl.Result{RequeueAfter: batchIdle}, firstRealError(reserveErr, launchErr))
	}
	planned := planner.Decide(cluster, started)
	c.batcher.fullPlanDone(started, c.Now())
	recordPlan(cluster, &planned, started, c.Now().Sub(started))
	return objects.RequeueOnConflict(ctrl.Result{RequeueAfter: c.Requests.NextChange(started, requeueAfter(&planned))}, c.apply(ctx, cluster, &planned))
}

// readCluster also reports whether a new group's first inventory is still worth waiting for.
func (c *Controller) readCluster(ctx context.Context, now time.Time) (cluster *plan.Snapshot, inventoryLoading bool, err error) {
	cluster, err = snapshot.Read(ctx, c.Client, func(_ context.Context, group *v1alpha1.NodeGroup) ([]offering.Offering, error) {
		offerings, loading, err := c.Inventory.Offerings(group, now)
		inventoryLoading = inventoryLoading || loading
		return offerings, err
	})
	if err == nil && c.DryRun {
		pauseAllGroups(cluster)
	}
	return cluster, inventoryLoading, err
}

func requeueAfter(planned *plan.Plan) time.Duration {
	after := idleInterval
	if len(planned.Drains) > 0 {
		after = drain.PollInterval
	}
	if planned.RequeueAfter > 0 {
		after = min(after, planned.RequeueAfter)
	}
	return after
}

// apply continues after an error, so that one stuck node does not hold up the others. It stores each decision before it acts on
// it: back-offs and Disruptions before launches, and reservations before launches and cordons.
func (c *Controller) apply(ctx context.Context, cluster *plan.Snapshot, planned *plan.Plan) error {
	groups := map[string]*v1alpha1.NodeGroup{}
	for _, group := range cluster.Groups {
		groups[group.Name] = group.NodeGroup
	}
	c.Disruption.SetDrains(planned.Drains, groups)
	c.reportUnschedulable(planned.Unschedulable)
	c.reportShortfalls(planned.Shortfalls, groups)
	c.reportPaused(ctx, planned, groups)

	// A launch that storeDisruptions withdraws still has its name in the reservations.
	requests, statusErrs := requestNames(planned.Launch), map[string]error{}
	storeErr := c.storeDisruptions(ctx, cluster, planned)
	unwritten, reserveErr, launchErr := c.provision(ctx, cluster, planned, requests, statusErrs)
	c.writeAutoscalerStatus(ctx, cluster)
	statusErr := c.writeGroupStatuses(ctx, planned, unwritten, statusErrs)
	markErr := objects.ForEach(planned.Marks, func(change plan.MarkChange) error {
		switch cordons := change.Marks.Draining(); {
		case apierrors.IsConflict(statusErrs[change.Request.Spec.Group]):
			// The plan rests on an old version of the group, and its cooldown has not been recorded.
		case reserveErr != nil && cordons && (change.Marks.For == plan.CodeUnderused || change.Marks.For == plan.CodeReplaced):
			// The plan is stale, or the consolidation may count on reservations that the scheduler has not been given.
		default:
			return c.Disruption.Mark(ctx, change)
		}
		return nil
	})
	// A request is told of its room only once that is reserved.
	requestErr := reserveErr
	if requestErr == nil {
		requestErr = c.Requests.Report(ctx, planned, c.Now())
	}
	return firstRealError(requestErr, storeErr, launchErr, statusErr, markErr, c.release(ctx, cluster, planned.Release, statusErrs))
}

// firstRealError prefers an error that is not a conflict. Joined with a conflict, it would be taken for one too.
func firstRealError(errs ...error) error {
	for _, err := range errs {
		if objects.IgnoreConflict(err) != nil {
			return err
		}
	}
	return cmp.Or(errs...)
}
