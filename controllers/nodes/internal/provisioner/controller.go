package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
)

const (
	// parallelWrites bounds the requests in flight while a plan is carried out.
	parallelWrites = 16
	// drainPoll is how often a drain is tried again. A budget's refusal ends with no event that could be watched.
	drainPoll = 2 * time.Second
	// idlePoll picks up what changes with no event: a cloud's offerings, or the clock being set.
	idlePoll = time.Minute
)

// planning plans for the whole cluster at once, so it has a single key.
type planning struct {
	*edges
	pace     pace
	refusals refusals
	warming  *warming
	drains   *drains
	// told holds what paused groups were last told that they would do.
	told          map[string]bool
	statusWritten time.Time
	// short holds the last plan's shortfalls.
	short map[plan.Shortfall]bool
}

func newPlanning(e *edges) *planning {
	return &planning{edges: e, warming: &warming{edges: e}, drains: newDrains(e)}
}

func addPlanning(manager ctrl.Manager, e *edges) error {
	p := newPlanning(e)
	if err := p.drains.addTo(manager); err != nil {
		return err
	}
	b := ctrl.NewControllerManagedBy(manager).Named("plan").WithOptions(controller.Options{RateLimiter: retryWithin(10 * time.Second)})
	for _, kind := range snapshot.Kinds() {
		b = b.Watches(kind, p.pace.handler(e.now))
	}
	return b.WatchesRawSource(p.warming).WatchesRawSource(source.Channel(e.surveys.news, p.pace.handler(e.now))).Complete(p)
}

func retryWithin(longest time.Duration) workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, longest)
}

func (p *planning) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	started := p.now()
	turn := p.pace.next(started)
	if turn.wait > 0 {
		return ctrl.Result{RequeueAfter: turn.wait}, nil
	}
	var awaited bool
	cluster, err := snapshot.Read(ctx, p.client, p.surveys.offerings(started, &awaited))
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("read cluster: %w", err)
	}
	if awaited {
		// This turn may have been the pending pods', and they must not lose it.
		p.pace.noteDemand(started)
		return ctrl.Result{RequeueAfter: quiet}, nil
	}
	p.pauseForDryRun(cluster)
	// Until the workloads that are about to wake are known, a whole plan would remove the nodes that wait for them.
	warmUpUnknown := p.warming.loading.Load()
	p.warming.addStandIns(cluster)
	if turn.supplyOnly || warmUpUnknown {
		plan := planner.Provision(cluster, started)
		_, err := p.provision(ctx, cluster, &plan, map[string]error{})
		return outrun(ctrl.Result{RequeueAfter: quiet}, err)
	}
	plan := planner.Decide(cluster, started)
	p.pace.planned(started, p.now())
	recordPlan(cluster, &plan, started, p.now().Sub(started))
	return outrun(ctrl.Result{RequeueAfter: lookAgainIn(&plan)}, p.carryOut(ctx, cluster, &plan))
}

func lookAgainIn(plan *plan.Plan) time.Duration {
	wait := idlePoll
	if len(plan.Drains) > 0 {
		wait = drainPoll
	}
	if plan.LookAgainIn > 0 {
		wait = min(wait, plan.LookAgainIn)
	}
	return wait
}

// carryOut goes on after a failure, so that one stuck node holds up no other.
func (p *planning) carryOut(ctx context.Context, cluster *plan.Snapshot, planned *plan.Plan) error {
	groups := map[string]*v1alpha1.NodeGroup{}
	for _, group := range cluster.Groups {
		groups[group.Name] = group.NodeGroup
	}
	p.drains.allow(planned.Drains, groups)
	failures := map[string]error{}
	unreported, launchErr := p.provision(ctx, cluster, planned, failures)
	p.refusals.report(p.edges, planned.Unschedulable)
	p.reportShortfalls(planned.Shortfalls, groups)
	p.reportPaused(ctx, planned, groups)
	p.writeAutoscalerStatus(ctx, cluster)
	err := errors.Join(
		p.reportGroups(ctx, planned, unreported, failures),
		each(planned.Marks, func(change plan.MarkChange) error {
			// The plan was made from an old version of the group, and its cooldown has not been recorded.
			if apierrors.IsConflict(failures[change.Request.Spec.Group]) {
				return nil
			}
			return p.mark(ctx, change)
		}),
	)
	if err != nil && ignoreOutrun(launchErr) == nil {
		return err
	}
	return errors.Join(launchErr, err)
}

// provision records new back-offs before it launches, so that no crash lets a failed launch go uncounted.
// It returns the groups whose status is still to be written.
func (p *planning) provision(ctx context.Context, cluster *plan.Snapshot, plan *plan.Plan, failures map[string]error) ([]plan.GroupSummary, error) {
	changed, unreported := byNewBackoffs(plan.Groups)
	err := p.reportGroups(ctx, plan, changed, failures)
	return unreported, cmp.Or(err, p.launch(ctx, cluster, plan.Launch, failures))
}

// each ignores a lost race, since the write that won it brings on another plan.
func each[T any](list []T, do func(T) error) error {
	var running errgroup.Group
	running.SetLimit(parallelWrites)
	for _, element := range list {
		running.Go(func() error { return ignoreOutrun(do(element)) })
	}
	return running.Wait()
}

func (p *planning) mark(ctx context.Context, change plan.MarkChange) error {
	if _, err := edit(ctx, p.client, change.Node, change.Marks.WriteTo); err != nil {
		return fmt.Errorf("mark node %s: %w", change.Node.Name, err)
	}
	p.recordMarks(ctx, change)
	return nil
}
