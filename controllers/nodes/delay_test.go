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
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/test/scene"
)

func newQueue(t *testing.T) workqueue.TypedRateLimitingInterface[ctrl.Request] {
	queue := workqueue.NewTypedRateLimitingQueue(objects.RateLimiter(time.Second))
	t.Cleanup(queue.ShutDown)
	return queue
}

// onlyOnANewNode selects on a label that only a future node has here.
func onlyOnANewNode(spec *corev1.PodSpec) {
	spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
}

func TestAnEvictionThatHangsDelaysNoLaunchAndIsCanceledWithItsDrain(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	e.allocatable = scene.Resources("cpu=2 memory=4Gi pods=10")
	e.addManually(2)
	e.waitForReady(2)
	leaving, staying := e.nodes()[0], e.nodes()[1]
	e.pod("moving", "cpu", "1", on(leaving.Name))
	e.pod("staying", "cpu", "1", on(staying.Name))
	plan.Marks{DrainingSince: e.now.Add(-time.Minute), For: plan.CodeUnderused}.WriteTo(&leaving)
	e.must(e.Update(e.Context(), &leaving))

	evicting, finished := make(chan struct{}), make(chan error)
	e.deps.evict = func(ctx context.Context, _ *policyv1.Eviction) error {
		close(evicting)
		<-ctx.Done()
		return ctx.Err()
	}
	c, queue := newControllers(e.options, e.deps), newQueue(t)
	e.must(c.disruption.Start(e.Context(), queue))
	e.reconcile(c.provisioner, "")
	e.same("drains", 1, queue.Len())
	go func() {
		node, _ := queue.Get()
		_, err := c.disruption.Reconcile(t.Context(), node)
		finished <- err
	}()
	<-evicting

	e.pendingPod("new", onlyOnANewNode)
	e.reconcile(c.provisioner, "")
	e.same("requests while the eviction hangs", 3, len(e.requests()))

	e.must(e.Get(e.Context(), client.ObjectKeyFromObject(&leaving), &leaving))
	leaving.Annotations[v1alpha1.AnnotationDoNotDisrupt] = "true"
	e.must(e.Update(e.Context(), &leaving))
	e.reconcile(c.provisioner, "")
	e.must(<-finished)
}

func TestPlanningStartsWhileWarmUpStillListsWorkloads(t *testing.T) {
	t.Parallel()
	e := newScalingEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	e.addManually(1)
	e.waitForReady(1)
	e.must(e.Create(e.Context(), &v1alpha1.Schedule{
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec:       v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}, WarmUp: scene.Duration("30m")},
	}))
	e.turnOnReservations()
	e.catchUp()
	listing, answer := make(chan struct{}), make(chan struct{})
	e.options.HoursNow = func() time.Time { return time.Date(2027, 3, 15, 7, 45, 0, 0, time.UTC) }
	e.deps.live = interceptor.NewClient(e.Client.(client.WithWatch), interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, isWorkloads := list.(*appsv1.StatefulSetList); isWorkloads {
				close(listing)
				<-answer
			}
			return c.List(ctx, list, options...)
		},
	})
	c, queue := newControllers(e.options, e.deps), newQueue(t)
	e.must(c.provisioner.WarmUp.Start(e.Context(), queue))
	select {
	case <-listing:
	case <-time.After(2 * time.Minute):
		t.Fatal("warm-up never listed the workloads")
	}

	e.pendingPod("new", onlyOnANewNode)
	e.reconcile(c.provisioner, "")
	e.same("requests", 2, len(e.requests()))
	e.same("workloads with a reservation", []string{"default/ReplicaSet/new"}, e.reservedWorkloads())
	e.same("the cordon of the empty node, which may be warm", false, e.nodes()[0].Spec.Unschedulable)

	close(answer)
	queue.Get()
	e.reconcile(c.provisioner, "")
	e.same("its cordon once no workload is known to need it", true, e.nodes()[0].Spec.Unschedulable)
}
