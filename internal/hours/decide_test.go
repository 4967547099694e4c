package hours

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

const (
	awake       = v1alpha1.StateAwake
	asleep      = v1alpha1.StateAsleep
	saved       = v1alpha1.AnnotationReplicasBeforeSleep
	awakeUntil  = v1alpha1.AnnotationAwakeUntil
	asleepUntil = v1alpha1.AnnotationAsleepUntil
)

// hour returns the time h hours after the start of 15 March 2027. Hour 0 means never.
func hour(h int) time.Time {
	if h == 0 {
		return time.Time{}
	}
	return time.Date(2027, 3, 15, h, 0, 0, 0, time.UTC)
}

// fixture is a StatefulSet of 3 replicas, in a namespace that works from 08:00 to 19:00.
type fixture struct {
	set *appsv1.StatefulSet
	Input
}

type edit func(*fixture)

func newFixture(edits ...edit) *fixture {
	office, err := calendar.New(v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}})
	s := &fixture{
		&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3))}},
		Input{Schedule: &Schedule{Name: "office", Calendar: office, Err: err}, OwnNamespace: "tide"},
	}
	metav1.SetMetaDataLabel(&s.Namespace, v1alpha1.LabelSchedule, "office")
	for _, edit := range edits {
		edit(s)
	}
	return s
}

func (s *fixture) decide(now time.Time) Decision {
	s.Workload, s.Now = StatefulSets.Read(s.set), now
	return Decide(s.Input)
}

// step decides and applies the decision.
func (s *fixture) step(now time.Time) Decision {
	decision := s.decide(now)
	s.set = s.Workload.Apply(decision).(*appsv1.StatefulSet)
	return decision
}

func replicas(n int32) edit    { return func(s *fixture) { s.set.Spec.Replicas = &n } }
func in(namespace string) edit { return func(s *fixture) { s.set.Namespace = namespace } }
func unlabelled(s *fixture)    { s.Namespace.Labels = nil }
func noSchedule(s *fixture)    { s.Schedule = nil }
func badSchedule(s *fixture)   { s.Schedule = &Schedule{Err: errors.New("bad")} }
func noReplicas(s *fixture)    { s.set.Spec.Replicas = nil }

func label(value string) edit {
	return func(s *fixture) { metav1.SetMetaDataLabel(&s.set.ObjectMeta, v1alpha1.LabelSchedule, value) }
}

func annotation(key, value string) edit {
	return func(s *fixture) { metav1.SetMetaDataAnnotation(&s.set.ObjectMeta, key, value) }
}

func until(key string, h int) edit { return annotation(key, timestamp(hour(h))) }

func namespaceUntil(key string, h int) edit {
	return func(s *fixture) { metav1.SetMetaDataAnnotation(&s.Namespace, key, timestamp(hour(h))) }
}

func sleeping(count string) edit {
	return func(s *fixture) {
		replicas(0)(s)
		annotation(saved, count)(s)
	}
}

func owned(controller bool) edit {
	return func(s *fixture) {
		s.set.OwnerReferences = []metav1.OwnerReference{{Kind: "Kafka", Name: "bus", Controller: &controller}}
	}
}

func deletesClaims(s *fixture) {
	s.set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
}

func TestDecide(t *testing.T) {
	type outcome struct {
		State    v1alpha1.State
		Replicas int32
		Action   Action
		Next     int
		Code     Code
		Warning  Code
	}
	const none, sleep, wake = ActionNone, ActionSleep, ActionWake
	for name, test := range map[string]struct {
		hour  int
		edits []edit
		want  outcome
	}{
		"by day nothing is done":                    {12, nil, outcome{awake, 3, none, 19, CodeWorkingHours, ""}},
		"no count means one":                        {12, []edit{noReplicas}, outcome{awake, 1, none, 19, CodeWorkingHours, ""}},
		"it sleeps even if 19:00 was missed":        {21, nil, outcome{asleep, 0, sleep, 32, CodeAfterHours, ""}},
		"a sleeping workload is not saved again":    {23, []edit{sleeping("3")}, outcome{asleep, 0, none, 32, CodeAfterHours, ""}},
		"the morning restores the count":            {32, []edit{sleeping(" 3\n")}, outcome{awake, 3, wake, 43, CodeWorkingHours, ""}},
		"a deploy at night is saved":                {23, []edit{sleeping("3"), replicas(5)}, outcome{asleep, 0, sleep, 32, CodeAfterHours, ""}},
		"a live count beats a saved one":            {32, []edit{sleeping("3"), replicas(5)}, outcome{awake, 5, wake, 43, CodeWorkingHours, ""}},
		"zero is not put to sleep":                  {21, []edit{replicas(0)}, outcome{asleep, 0, none, 32, CodeAfterHours, ""}},
		"zero is not woken":                         {32, []edit{replicas(0)}, outcome{awake, 0, none, 43, CodeWorkingHours, ""}},
		"losing the label wakes":                    {21, []edit{sleeping("3"), unlabelled}, outcome{awake, 3, wake, 0, CodeNoSchedule, ""}},
		"losing the Schedule wakes":                 {21, []edit{sleeping("3"), noSchedule}, outcome{awake, 3, wake, 0, CodeScheduleNotFound, CodeScheduleNotFound}},
		"an invalid Schedule sleeps nothing":        {21, []edit{badSchedule}, outcome{awake, 3, none, 0, CodeInvalidSchedule, CodeInvalidSchedule}},
		"the workload's own label is enough":        {21, []edit{unlabelled, label("office")}, outcome{asleep, 0, sleep, 32, CodeAfterHours, ""}},
		"an empty label is ignored":                 {21, []edit{label("")}, outcome{asleep, 0, sleep, 32, CodeAfterHours, ""}},
		"always beats everything":                   {21, []edit{label("always"), until(asleepUntil, 23)}, outcome{awake, 3, none, 0, CodeAlways, ""}},
		"awake-until holds":                         {21, []edit{until(awakeUntil, 22)}, outcome{awake, 3, none, 22, CodeAwakeUntil, ""}},
		"awake-until ends":                          {22, []edit{until(awakeUntil, 22)}, outcome{asleep, 0, sleep, 32, CodeAfterHours, ""}},
		"awake-until runs into the day":             {21, []edit{namespaceUntil(awakeUntil, 33)}, outcome{awake, 3, none, 43, CodeAwakeUntil, ""}},
		"asleep-until needs no Schedule":            {12, []edit{unlabelled, until(asleepUntil, 14)}, outcome{asleep, 0, sleep, 14, CodeAsleepUntil, ""}},
		"awake-until beats asleep-until":            {12, []edit{until(asleepUntil, 16), until(awakeUntil, 14)}, outcome{awake, 3, none, 14, CodeAwakeUntil, ""}},
		"the workload beats its namespace":          {12, []edit{until(asleepUntil, 14), namespaceUntil(awakeUntil, 16)}, outcome{asleep, 0, sleep, 14, CodeAsleepUntil, ""}},
		"a time as date prints it":                  {21, []edit{annotation(awakeUntil, "2027-03-15 23:00:00+01:00")}, outcome{awake, 3, none, 22, CodeAwakeUntil, ""}},
		"an unset time has long passed":             {12, []edit{until(asleepUntil, 0)}, outcome{awake, 3, none, 19, CodeWorkingHours, ""}},
		"an invalid awake-until keeps awake":        {21, []edit{annotation(awakeUntil, "2027-03-15T22:00")}, outcome{awake, 3, none, 0, CodeInvalidAwakeUntil, CodeInvalidAwakeUntil}},
		"an invalid asleep-until is ignored":        {12, []edit{annotation(asleepUntil, "monday")}, outcome{awake, 3, none, 19, CodeWorkingHours, CodeInvalidAsleepUntil}},
		"an invalid count is not guessed at":        {32, []edit{sleeping("three")}, outcome{asleep, 0, none, 0, CodeInvalidSavedReplicas, CodeInvalidSavedReplicas}},
		"a negative count is invalid":               {32, []edit{sleeping("-1")}, outcome{asleep, 0, none, 0, CodeInvalidSavedReplicas, CodeInvalidSavedReplicas}},
		"a count that overflows is invalid":         {32, []edit{sleeping("4294967299")}, outcome{asleep, 0, none, 0, CodeInvalidSavedReplicas, CodeInvalidSavedReplicas}},
		"scaling up replaces an invalid count":      {32, []edit{sleeping("three"), replicas(2)}, outcome{awake, 2, wake, 43, CodeWorkingHours, ""}},
		"claims are never put at risk":              {21, []edit{deletesClaims}, outcome{awake, 3, none, 0, CodeWouldDeleteClaims, CodeWouldDeleteClaims}},
		"claims at risk give no warning by day":     {12, []edit{deletesClaims}, outcome{awake, 3, none, 0, CodeWorkingHours, ""}},
		"a controller's workload stays awake":       {21, []edit{owned(true)}, outcome{awake, 3, none, 0, CodeOwnedByController, CodeOwnedByController}},
		"an owner that is no controller is ignored": {21, []edit{owned(false)}, outcome{asleep, 0, sleep, 32, CodeAfterHours, ""}},
		"kube-system never sleeps":                  {12, []edit{in("kube-system"), until(asleepUntil, 14)}, outcome{awake, 3, none, 0, CodeProtectedNamespace, CodeProtectedNamespace}},
		"Podtide's namespace never sleeps":          {21, []edit{in("tide")}, outcome{awake, 3, none, 0, CodeProtectedNamespace, CodeProtectedNamespace}},
	} {
		t.Run(name, func(t *testing.T) {
			decision := newFixture(test.edits...).decide(hour(test.hour))
			got := outcome{State: decision.State, Replicas: decision.Replicas, Action: decision.Action, Code: decision.Reason.Code}
			if !decision.NextChange.IsZero() {
				got.Next = 1 + int(decision.NextChange.Sub(hour(1)).Hours())
			}
			for _, warning := range decision.Warnings {
				got.Warning += warning.Code
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAWorkloadThatCannotSleepIsRequeuedWhenTheWindowCloses(t *testing.T) {
	if got := newFixture(deletesClaims).decide(hour(12)).RequeueAt; !got.Equal(hour(19)) {
		t.Errorf("got %s, want 19:00, when its Event is due", got)
	}
}

func TestNoSequenceOfEditsLosesTheReplicaCount(t *testing.T) {
	edits := []edit{
		unlabelled, noSchedule, badSchedule, label("office"), label("always"), deletesClaims, owned(true), owned(false),
		until(awakeUntil, 30), until(asleepUntil, 40), namespaceUntil(asleepUntil, 60), annotation(awakeUntil, "soon"), annotation(awakeUntil, ""),
	}
	rapid.Check(t, func(t *rapid.T) {
		deployed := rapid.Int32Range(0, 3).Draw(t, "replicas")
		s := newFixture(replicas(deployed))
		reconcile := func(now time.Time) {
			s.step(now)
			if again := s.decide(now); again.Action != ActionNone || again.Replicas != *s.set.Spec.Replicas {
				t.Fatalf("a second write is needed: %+v", again)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"reconcile at any time": func(t *rapid.T) { reconcile(hour(rapid.IntRange(1, 72).Draw(t, "hour"))) },
			"edit":                  func(t *rapid.T) { edits[rapid.IntRange(0, len(edits)-1).Draw(t, "edit")](s) },
			"reset the settings": func(*rapid.T) {
				set := s.set
				s = newFixture()
				s.set.Spec.Replicas, s.set.Annotations = set.Spec.Replicas, set.Annotations
			},
			"deploy": func(t *rapid.T) {
				deployed = rapid.Int32Range(1, 9).Draw(t, "replicas")
				replicas(deployed)(s)
			},
		})
		reconcile(hour(72 + 12))
		_, stillSaved := s.set.Annotations[saved]
		if got := *s.set.Spec.Replicas; got != deployed || stillSaved || s.set.Annotations[v1alpha1.AnnotationSleptAt] != "" {
			t.Fatalf("woke to %d with %v, want %d and no record", got, s.set.Annotations, deployed)
		}
	})
}
