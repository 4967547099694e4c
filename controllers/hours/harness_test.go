package hours

import (
	"context"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/kube/scheme"
)

var web = ctrl.Request{NamespacedName: client.ObjectKey{Namespace: "shop", Name: "web"}}

// harness holds a Deployment of 3 replicas that is awake from 08:00 to 19:00, and a reconciler that the test calls.
// It injects what a real cluster cannot produce on demand: races, rejected writes and clock jumps.
type harness struct {
	client.Client
	t          *testing.T
	now        time.Time
	reconciler *workloadReconciler
	recorder   *events.FakeRecorder
	patches    int
	// beforePatch runs between the reconciler's read and its write, and may refuse the write.
	beforePatch func() error
}

func newHarness(t *testing.T) *harness {
	builder := fake.NewClientBuilder().WithScheme(scheme.New()).WithReturnManagedFields()
	for _, indexed := range append(inputs.IndexedObjects(), &appsv1.Deployment{}) {
		builder.WithIndex(indexed, inputs.Index, inputs.IndexKeys)
	}
	store := builder.WithStatusSubresource(&v1alpha1.Schedule{}).WithObjects(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{v1alpha1.LabelSchedule: "office"}}},
		&v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: "office"}, Spec: v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}}},
		newWeb(),
	).Build()
	s := &harness{Client: store, t: t, recorder: events.NewFakeRecorder(100), beforePatch: func() error { return nil }}
	watched := interceptor.NewClient(store, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			s.patches++
			if err := s.beforePatch(); err != nil {
				return err
			}
			return c.Patch(ctx, object, patch, options...)
		},
	})
	now := func() time.Time { return s.now }
	deps := &dependencies{cache: store, client: watched, events: s.recorder, now: now, kinds: &kindControllers{}, savings: &savingsBuffer{timers: newTimers(now)}}
	deps.gatherer = &inputs.Gatherer{Reader: store, Kinds: deps.kinds.list}
	s.reconciler = &workloadReconciler{dependencies: deps, kind: hours.Deployments, timers: newTimers(now)}
	deps.kinds.running.Store(&[]*workloadReconciler{s.reconciler})
	return s
}

func newWeb() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: web.Namespace, Name: web.Name}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(3))}}
}

// hour returns the time h hours after the start of 15 March 2027.
func hour(h int) time.Time { return time.Date(2027, 3, 15, h, 0, 0, 0, time.UTC) }

func (s *harness) reconcileAt(h int) {
	s.t.Helper()
	s.now = hour(h)
	_, err := s.reconciler.Reconcile(s.t.Context(), web)
	must(s.t, err)
}

func (s *harness) web() *appsv1.Deployment {
	var deployment appsv1.Deployment
	must(s.t, s.Get(s.t.Context(), web.NamespacedName, &deployment))
	return &deployment
}

func (s *harness) scale(replicas int32) {
	deployment := s.web()
	deployment.Spec.Replicas = &replicas
	must(s.t, s.Update(s.t.Context(), deployment))
}

func (s *harness) want(replicas int32, saved string) {
	s.t.Helper()
	deployment := s.web()
	if got, gotSaved := *deployment.Spec.Replicas, deployment.Annotations[v1alpha1.AnnotationReplicasBeforeSleep]; got != replicas || gotSaved != saved {
		s.t.Fatalf("got %d replicas and %q saved, want %d and %q", got, gotSaved, replicas, saved)
	}
}

// wantEvents checks the reasons of the Events since its last call.
func (s *harness) wantEvents(reasons string) {
	s.t.Helper()
	var got []string
	for len(s.recorder.Events) > 0 {
		got = append(got, strings.Fields(<-s.recorder.Events)[1])
	}
	if strings.Join(got, " ") != reasons {
		s.t.Errorf("got the Events %v, want [%s]", got, reasons)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
