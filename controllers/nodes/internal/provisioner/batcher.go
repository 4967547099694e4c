package provisioner

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/podtide/podtide/api/v1alpha1"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	// A batch of pending pods closes once no new one has arrived for batchIdle, or after batchMax.
	// Pods that are planned together pack better.
	batchIdle = 300 * time.Millisecond
	batchMax  = 3 * time.Second
	// cooldownFactor spaces full plans by nine times their duration, which limits them to a tenth of one core.
	cooldownFactor = 9
	// In a burst, batches start at least five times a full plan's duration apart, up to maxBatchSpacing. A plan that only
	// provisions takes about half as long as a full one, so that too is a tenth of one core.
	batchSpacingFactor = 5
	maxBatchSpacing    = 10 * time.Second
)

// batcher decides when to plan, and whether to make a full plan or only provision for pending pods.
type batcher struct {
	mutex                   sync.Mutex
	firstDemand, lastDemand time.Time
	// nextFullPlan is the end of the cooldown.
	nextFullPlan time.Time
	// lastBatch is when the last batch closed. It is long ago when a burst starts, so the first batch never waits for it.
	lastBatch    time.Time
	fullPlanTook time.Duration
	// skippedFullPlan means that the last run only provisioned.
	skippedFullPlan bool
}

// nextRun says how long to wait or, if wait is not positive, which plan to make now.
type nextRun struct {
	wait          time.Duration
	provisionOnly bool
}

func (b *batcher) addDemand(now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.firstDemand.IsZero() {
		b.firstDemand = now
	}
	b.lastDemand = now
}

func (b *batcher) next(now time.Time) nextRun {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.firstDemand.IsZero() {
		return nextRun{wait: b.nextFullPlan.Sub(now)}
	}
	untilClosed := min(b.lastDemand.Add(batchIdle).Sub(now), b.firstDemand.Add(batchMax).Sub(now))
	untilSpaced := b.lastBatch.Add(min(batchSpacingFactor*b.fullPlanTook, maxBatchSpacing)).Sub(now)
	if wait := max(untilClosed, untilSpaced); wait > 0 {
		return nextRun{wait: wait}
	}
	b.firstDemand, b.lastBatch = time.Time{}, now
	// A full plan is slow if it takes longer than pending pods should wait.
	slow := b.fullPlanTook > batchIdle
	// After the cooldown a skipped full plan goes first, so that a steady stream of pods cannot postpone consolidation forever.
	b.skippedFullPlan = slow && (!b.skippedFullPlan || now.Before(b.nextFullPlan))
	return nextRun{provisionOnly: b.skippedFullPlan}
}

func (b *batcher) fullPlanDone(started, finished time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	took := finished.Sub(started)
	b.nextFullPlan, b.fullPlanTook, b.skippedFullPlan = finished.Add(cooldownFactor*took), took, false
}

// handler queues a plan shortly after any change, so that related changes share one plan.
func (b *batcher) handler(now func() time.Time) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	changed := func(q queue, before, after client.Object) {
		if isHeartbeat(before, after) {
			return
		}
		if !isDemand(before) && isDemand(after) {
			b.addDemand(now())
		}
		q.AddAfter(reconcile.Request{}, batchIdle)
	}
	return handler.Funcs{
		CreateFunc:  func(_ context.Context, e event.CreateEvent, q queue) { changed(q, nil, e.Object) },
		UpdateFunc:  func(_ context.Context, e event.UpdateEvent, q queue) { changed(q, e.ObjectOld, e.ObjectNew) },
		GenericFunc: func(_ context.Context, _ event.GenericEvent, q queue) { changed(q, nil, nil) },
		DeleteFunc:  func(_ context.Context, e event.DeleteEvent, q queue) { changed(q, e.Object, nil) },
	}
}

// isHeartbeat is true for a Node update that changes nothing in the cached object. A large cluster has several a second.
func isHeartbeat(before, after client.Object) bool {
	old, wasNode := before.(*corev1.Node)
	node, isNode := after.(*corev1.Node)
	if !wasNode || !isNode {
		return false
	}
	same := *old
	same.ResourceVersion = node.ResourceVersion
	return equality.Semantic.DeepEqual(&same, node)
}

// isDemand is true for an unschedulable pod, and for a failed NodeRequest, whose pods need another machine.
func isDemand(object client.Object) bool {
	switch object := object.(type) {
	case *corev1.Pod:
		return object.Spec.NodeName == "" && podutil.IsUnschedulable(object)
	case *v1alpha1.NodeRequest:
		return object.Status.Failure != nil
	}
	return false
}
