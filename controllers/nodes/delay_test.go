package nodes

import (
	"context"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/test/scene"
)

func newQueue(t *testing.T) workqueue.TypedRateLimitingInterface[ctrl.Request] {
	queue := workqueue.NewTypedRateLimitingQueue(retryWithin(time.Second))
	t.Cleanup(queue.ShutDown)
	return queue
}

// onlyOnANewNode selects on a label that only a future node has here.
func onlyOnANewNode(spec *corev1.PodSpec) {
	spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
}

func TestAnEvictionThatHangsDelaysNoLaunchAndEndsWithItsDrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	w.allocatable = scene.Resources("cpu=2 memory=4Gi pods=10")
	w.byHand(2)
	w.ready(2)
	leaving, staying := w.nodes()[0], w.nodes()[1]
	w.pod("moving", "cpu", "1", on(leaving.Name))
	w.pod("staying", "cpu", "1", on(staying.Name))
	plan.Marks{DrainingSince: w.now.Add(-time.Minute), For: plan.CodeUnderused}.WriteTo(&leaving)
	w.must(w.Update(w.Context(), &leaving))

	evicting, ended := make(chan struct{}), make(chan error)
	w.process.drainer.Evict = func(ctx context.Context, _ *policyv1.Eviction) error {
		close(evicting)
		<-ctx.Done()
		return ctx.Err()
	}
	p, queue := newPlanning(w.process), newQueue(t)
	w.must(p.drains.Start(w.Context(), queue))
	w.reconcile(p, "")
	w.same("drains", 1, queue.Len())
	go func() {
		node, _ := queue.Get()
		_, err := p.drains.Reconcile(t.Context(), node)
		ended <- err
	}()
	<-evicting

	w.pendingPod("new", onlyOnANewNode)
	w.reconcile(p, "")
	w.same("requests while the eviction hangs", 3, len(w.requests()))

	w.must(w.Get(w.Context(), client.ObjectKeyFromObject(&leaving), &leaving))
	leaving.Annotations[v1alpha1.AnnotationDoNotDisrupt] = "true"
	w.must(w.Update(w.Context(), &leaving))
	w.reconcile(p, "")
	w.must(<-ended)
}

func TestPlanningStartsWhileWarmUpStillListsWorkloads(t *testing.T) {
	t.Parallel()
	w := newLiveWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	w.byHand(1)
	w.ready(1)
	w.must(w.Create(w.Context(), &v1alpha1.Schedule{
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec:       v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}, WarmUp: scene.Duration("30m")},
	}))
	w.catchUp()
	listing, answer := make(chan struct{}), make(chan struct{})
	w.process.options.HoursNow = func() time.Time { return time.Date(2027, 3, 15, 7, 45, 0, 0, time.UTC) }
	w.process.live = interceptor.NewClient(w.Client.(client.WithWatch), interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, isWorkloads := list.(*appsv1.StatefulSetList); isWorkloads {
				close(listing)
				<-answer
			}
			return c.List(ctx, list, options...)
		},
	})
	p, queue := newPlanning(w.process), newQueue(t)
	w.must(p.warming.Start(w.Context(), queue))
	<-listing

	w.pendingPod("new", onlyOnANewNode)
	w.reconcile(p, "")
	w.same("requests", 2, len(w.requests()))
	w.same("the cordon of the empty node, which may be warm", false, w.nodes()[0].Spec.Unschedulable)

	close(answer)
	queue.Get()
	w.reconcile(p, "")
	w.same("its cordon once no workload is known to need it", true, w.nodes()[0].Spec.Unschedulable)
}
