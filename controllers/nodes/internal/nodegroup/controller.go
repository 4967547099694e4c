package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/podtide/podtide/api/v1alpha1"
)

const (
	// censusPoll is how often a group's machines are listed, and growthPoll how often while requests wait to see theirs.
	censusPoll = 30 * time.Second
	growthPoll = 3 * time.Second
	// cloudTimeout frees a worker from a cloud that does not answer.
	cloudTimeout = 2 * time.Minute
)

// groups keeps each group's requests true to its cloud, and sees to its deletion.
type groups struct{ *edges }

func addGroups(manager ctrl.Manager, e *edges) error {
	// The delay lets one write to the cloud serve all of a plan's requests.
	whenAwaited := func(_ context.Context, update event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
		before, _ := update.ObjectOld.(*v1alpha1.NodeRequest)
		if after, _ := update.ObjectNew.(*v1alpha1.NodeRequest); awaitsMachine(after) && !awaitsMachine(before) {
			queue.AddAfter(ctrl.Request{NamespacedName: client.ObjectKey{Name: after.Spec.Group}}, time.Second)
		}
	}
	return ctrl.NewControllerManagedBy(manager).Named("nodegroup").
		For(&v1alpha1.NodeGroup{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.NodeRequest{}, handler.Funcs{UpdateFunc: whenAwaited}).
		WatchesRawSource(source.Channel(e.recheck, &handler.EnqueueRequestForObject{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8, RateLimiter: retryWithin(censusPoll), ReconciliationTimeout: cloudTimeout}).
		Complete(&groups{e})
}

func (g *groups) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	group := &v1alpha1.NodeGroup{}
	if err := g.client.Get(ctx, key.NamespacedName, group); err != nil {
		g.surveys.forget(key.Name)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if group.DeletionTimestamp != nil {
		return outrun(g.dissolve(ctx, group))
	}
	group, err := g.holdIf(ctx, group, group.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !isPattern(group))
	if err != nil {
		return outrun(ctrl.Result{}, err)
	}
	if isPattern(group) {
		g.surveys.record(group, nil, nil, g.now())
		count, err := g.discover(ctx, group)
		if err != nil {
			return g.reportFailure(ctx, group, err)
		}
		return outrun(ctrl.Result{RequeueAfter: censusPoll}, g.setReady(ctx, group, ready("Discovering", fmt.Sprintf("cloud groups with these tags: %d", count))))
	}
	c, err := g.takeCensus(ctx, group)
	if err != nil {
		g.surveys.record(group, nil, err, g.now())
		return g.reportFailure(ctx, group, err)
	}
	return outrun(g.actOn(ctx, c))
}

func (g *groups) reportFailure(ctx context.Context, group *v1alpha1.NodeGroup, err error) (ctrl.Result, error) {
	recordCloudError(group, err)
	// The failure may be that the cloud used up all the time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return ctrl.Result{}, errors.Join(err, ignoreOutrun(g.setReady(ctx, group, failed(err))))
}

// actOn reports before it adopts, so that an upgrade's new machines are never planned for without news of the upgrade.
func (g *groups) actOn(ctx context.Context, c *census) (ctrl.Result, error) {
	if err := g.reportCensus(ctx, c); err != nil {
		return ctrl.Result{}, err
	}
	if err := g.settleCensus(ctx, c); err != nil {
		return ctrl.Result{}, err
	}
	g.surveys.record(c.group, c.Offerings, nil, g.now())
	if g.paused(c.group) {
		return ctrl.Result{RequeueAfter: censusPoll}, nil
	}
	if !slices.ContainsFunc(c.requests, func(r v1alpha1.NodeRequest) bool { return awaitsMachine(&r) }) {
		return ctrl.Result{RequeueAfter: censusPoll}, g.withdraw(ctx, c)
	}
	return ctrl.Result{RequeueAfter: growthPoll}, g.fill(ctx, c)
}

// holdIf gives the group a finalizer only while it needs one, so that any other can be deleted with Podtide down.
func (g *groups) holdIf(ctx context.Context, group *v1alpha1.NodeGroup, hold bool) (*v1alpha1.NodeGroup, error) {
	return edit(ctx, g.client, group, func(group *v1alpha1.NodeGroup) {
		if hold {
			controllerutil.AddFinalizer(group, v1alpha1.Finalizer)
		} else {
			controllerutil.RemoveFinalizer(group, v1alpha1.Finalizer)
		}
	})
}

// dissolve ends a deleted group's machines if it says Delete and its deletion is not part of an uninstall.
func (g *groups) dissolve(ctx context.Context, group *v1alpha1.NodeGroup) (ctrl.Result, error) {
	uninstalling, err := g.uninstalling(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	if group.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !uninstalling && !isPattern(group) {
		if g.paused(group) {
			return ctrl.Result{RequeueAfter: censusPoll}, nil
		}
		if done, err := g.endMachines(ctx, group); err != nil || !done {
			return ctrl.Result{RequeueAfter: drainPoll}, err
		}
	}
	_, err = g.holdIf(ctx, group, false)
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

func (g *groups) endMachines(ctx context.Context, group *v1alpha1.NodeGroup) (done bool, err error) {
	c, err := g.takeCensus(ctx, group)
	if err != nil {
		return false, err
	}
	// A machine ends only through its request, so one without is adopted first.
	if err := g.settleCensus(ctx, c); err != nil {
		return false, err
	}
	err = each(c.requests, func(request v1alpha1.NodeRequest) error {
		if request.DeletionTimestamp != nil {
			return nil
		}
		return g.client.Delete(ctx, &request, client.Preconditions{UID: &request.UID})
	})
	return len(c.requests)+len(c.Machines) == 0, err
}
