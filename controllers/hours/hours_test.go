package hours

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
)

func TestEachStateChangeCostsOneWrite(t *testing.T) {
	s := newHarness(t)
	for h := 12; h < 24+12; h++ {
		s.reconcileAt(h)
	}
	s.want(3, "")
	s.wantEvents("Asleep Awake")
	if s.patches != 2 {
		t.Errorf("got %d writes, want 2", s.patches)
	}
}

func TestAScaleBetweenTheReadAndTheWriteIsNotLost(t *testing.T) {
	s := newHarness(t)
	s.beforePatch = func() error {
		if s.patches == 1 {
			s.scale(7)
		}
		return nil
	}
	s.reconcileAt(19)
	s.want(7, "")
	s.reconcileAt(19)
	s.want(0, "7")
	s.wantEvents("Asleep")
}

func TestRevertedWritesBackOffUntilTheNextStateChange(t *testing.T) {
	for name, undo := range map[string]func(*harness){
		"a tool that sets the count": func(s *harness) { s.scale(3) },
		"a tool that recreates the object": func(s *harness) {
			must(s.t, s.Delete(s.t.Context(), s.web()))
			s.reconcileAt(20)
			must(s.t, s.Create(s.t.Context(), newWeb()))
			// Unlike a cluster, the fake client restarts resourceVersion for a recreated object.
			for range s.patches {
				s.scale(3)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newHarness(t)
			for range 20 {
				if s.reconcileAt(20); *s.web().Spec.Replicas == 0 {
					undo(s)
				}
			}
			s.wantEvents(strings.Repeat("Asleep ", hours.MaxReverts) + "ChangeUndone")
			s.reconcileAt(24 + 8)
			s.want(3, "")
			s.reconcileAt(24 + 19)
			s.want(0, "3")
		})
	}
}

func TestARefusedWriteIsReportedOnceAndRetried(t *testing.T) {
	s := newHarness(t)
	s.now, s.beforePatch = hour(19), func() error { return errors.New("denied by a change freeze") }
	for range 2 * hours.MaxReverts {
		if _, err := s.reconciler.Reconcile(t.Context(), web); err == nil {
			t.Fatal("got no error, so nothing would try again")
		}
	}
	s.beforePatch = func() error { return nil }
	s.reconcileAt(19)
	s.want(0, "3")
	s.wantEvents("WriteFailed Asleep")
}

func TestANamespaceMissingFromTheCacheWakesNothing(t *testing.T) {
	s := newHarness(t)
	s.reconcileAt(19)
	must(t, s.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}))
	s.reconcileAt(20)
	s.want(0, "3")
}

func TestTimersFollowAClockThatJumps(t *testing.T) {
	s := newHarness(t)
	for stepTo, wantDue := range map[int]bool{20: false, 24 + 7: false, 24 + 8: true, 100: true, 12: true} {
		s.reconcileAt(20)
		s.now = hour(stepTo)
		if due := s.reconciler.timers.due(); (len(due) == 1) != wantDue {
			t.Errorf("from 20:00 to hour %d: got %v due, want due to be %t", stepTo, due, wantDue)
		}
	}
}

func TestGaugesFollowAWorkloadUntilItIsDeleted(t *testing.T) {
	s := newHarness(t)
	read := func() [3]float64 {
		return [3]float64{
			testutil.ToFloat64(workloadsGauge.WithLabelValues("Deployment", "awake")),
			testutil.ToFloat64(workloadsGauge.WithLabelValues("Deployment", "asleep")),
			testutil.ToFloat64(warningsGauge.WithLabelValues("Deployment", "schedule-not-found")),
		}
	}
	start := read()
	want := func(awake, asleep, warnings float64) {
		t.Helper()
		s.reconcileAt(20)
		s.reconcileAt(20)
		if got, want := read(), [3]float64{start[0] + awake, start[1] + asleep, start[2] + warnings}; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	want(0, 1, 0)
	must(t, s.Delete(t.Context(), &v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: "office"}}))
	want(1, 0, 1)
	must(t, s.Delete(t.Context(), s.web()))
	want(0, 0, 0)
	s.wantEvents("Asleep Awake ScheduleNotFound")
}

func TestAnInvalidScheduleIsNotReadyAndWakesItsWorkloads(t *testing.T) {
	s := newHarness(t)
	s.reconcileAt(20)
	office, schedule := ctrl.Request{NamespacedName: client.ObjectKey{Name: "office"}}, &v1alpha1.Schedule{}
	must(t, s.Get(t.Context(), office.NamespacedName, schedule))
	schedule.Spec.TimeZone = "Europe/Atlantis"
	must(t, s.Update(t.Context(), schedule))

	schedules := &scheduleReconciler{dependencies: s.reconciler.dependencies, timers: newTimers(s.reconciler.now)}
	for range 2 {
		_, err := schedules.Reconcile(t.Context(), office)
		must(t, err)
		s.reconcileAt(20)
	}
	s.want(3, "")
	s.wantEvents("Asleep InvalidSchedule Awake InvalidSchedule")
	must(t, s.Get(t.Context(), office.NamespacedName, schedule))
	if ready := schedule.Status.Conditions[0]; ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, "spec.timeZone") {
		t.Errorf("got %+v, want Ready to be false and to name the field", ready)
	}
}

func TestAUserMayScaleUpAWorkloadThatHasNoSavedCount(t *testing.T) {
	s := newHarness(t)
	s.scale(0)
	s.reconcileAt(20)
	deployment := s.web()
	deployment.Spec.Replicas = new(int32(2))
	must(t, s.Update(t.Context(), deployment, client.FieldOwner("kubectl-edit")))
	s.reconcileAt(21)
	s.reconcileAt(22)
	s.want(2, "")
	s.wantEvents("StartedByHand")
}

func TestEachStageOfTheWakeOrderHasItsOwnTimeout(t *testing.T) {
	s := newHarness(t)
	s.reconcileAt(20)
	for name, index := range map[string]string{"db": "1", "queue": "1", "cache": "7"} {
		neverReady := newWeb()
		neverReady.Name, neverReady.Annotations = name, map[string]string{v1alpha1.AnnotationWakeOrder: index}
		must(t, s.Create(t.Context(), neverReady))
	}
	for _, step := range []struct {
		minute   time.Duration
		replicas int32
		saved    string
	}{{0, 0, "3"}, {5, 0, "3"}, {9, 0, "3"}, {10, 3, ""}} {
		s.now = hour(24 + 8).Add(step.minute * time.Minute)
		_, err := s.reconciler.Reconcile(t.Context(), web)
		must(t, err)
		s.want(step.replicas, step.saved)
	}
}

func TestWaitingForAnEarlierWorkloadTimesOut(t *testing.T) {
	s := newHarness(t)
	s.reconcileAt(20)
	neverReady := newWeb()
	neverReady.Name, neverReady.Annotations = "db", map[string]string{v1alpha1.AnnotationWakeOrder: "1"}
	must(t, s.Create(t.Context(), neverReady))
	s.reconcileAt(24 + 8)
	s.reconcileAt(24 + 8)
	s.want(0, "3")
	s.reconcileAt(24 + 9)
	s.want(3, "")
	s.wantEvents("Asleep WaitingForTurn Awake OrderTimedOut")
}
