package nodes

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
	// quiet is how long no new pod must have come before machines are chosen. Pods planned together pack better.
	quiet = 300 * time.Millisecond
	// longestBatch bounds that wait while pods keep coming.
	longestBatch = 3 * time.Second
	// restFactor keeps whole plans to a tenth of one core, however busy the cluster.
	restFactor = 9
)

// pace decides when to plan, and how much.
type pace struct {
	mutex                   sync.Mutex
	firstDemand, lastDemand time.Time
	// restUntil is when the next whole plan may begin, and slow says that one takes longer than pods should wait.
	restUntil time.Time
	slow      bool
	// owed says that the last turn served only pending pods.
	owed bool
}

type turn struct {
	wait       time.Duration
	supplyOnly bool
}

func (p *pace) noteDemand(now time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.firstDemand.IsZero() {
		p.firstDemand = now
	}
	p.lastDemand = now
}

func (p *pace) next(now time.Time) turn {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.firstDemand.IsZero() {
		return turn{wait: p.restUntil.Sub(now)}
	}
	if wait := min(p.lastDemand.Add(quiet).Sub(now), p.firstDemand.Add(longestBatch).Sub(now)); wait > 0 {
		return turn{wait: wait}
	}
	p.firstDemand = time.Time{}
	// Steady demand must not put off removals for ever.
	p.owed = p.slow && (!p.owed || now.Before(p.restUntil))
	return turn{supplyOnly: p.owed}
}

func (p *pace) planned(started, ended time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	took := ended.Sub(started)
	p.restUntil, p.slow, p.owed = ended.Add(restFactor*took), took > quiet, false
}

// handler asks for a plan after any change, leaving a moment for the changes that come with it.
func (p *pace) handler(now func() time.Time) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	changed := func(q queue, before, after client.Object) {
		if isHeartbeat(before, after) {
			return
		}
		if !isDemand(before) && isDemand(after) {
			p.noteDemand(now())
		}
		q.AddAfter(reconcile.Request{}, quiet)
	}
	return handler.Funcs{
		CreateFunc:  func(_ context.Context, e event.CreateEvent, q queue) { changed(q, nil, e.Object) },
		UpdateFunc:  func(_ context.Context, e event.UpdateEvent, q queue) { changed(q, e.ObjectOld, e.ObjectNew) },
		GenericFunc: func(_ context.Context, _ event.GenericEvent, q queue) { changed(q, nil, nil) },
		DeleteFunc:  func(_ context.Context, e event.DeleteEvent, q queue) { changed(q, e.Object, nil) },
	}
}

// isHeartbeat is true of a kubelet's report that says nothing new. A large cluster has several a second.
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

// isDemand is true of a pod that the scheduler has refused, and of a request whose pods need another machine.
func isDemand(object client.Object) bool {
	switch object := object.(type) {
	case *corev1.Pod:
		return object.Spec.NodeName == "" && podutil.IsUnschedulable(object)
	case *v1alpha1.NodeRequest:
		return object.Status.Failure != nil
	}
	return false
}
