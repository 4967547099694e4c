package hours

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
)

// scaledBy sets the count as a field manager would. "kubectl/scale" writes through the subresource.
func scaledBy(manager string, n int32) edit {
	return func(s *fixture) {
		replicas(n)(s)
		name, subresource, _ := strings.Cut(manager, "/")
		s.set.ManagedFields = []metav1.ManagedFieldsEntry{
			{Manager: "kubectl-edit", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:template":{}}}`)},
			{Manager: name, Subresource: subresource, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:replicas":{},"f:paused":{}}}`)},
		}
		StatefulSets.TrimManagedFields(s.set)
	}
}

// scaledToZero is `kubectl scale --replicas=0`. A Scale omits a zero, so the API server leaves the count with no manager.
func scaledToZero(s *fixture) {
	replicas(0)(s)
	s.set.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: v1alpha1.FieldManager}}
}

func onRequest(s *fixture)     { s.Schedule.Spec.WakeOnRequest = true }
func keepsAsleep(n int32) edit { return func(s *fixture) { s.Schedule.Spec.AsleepReplicas = n } }

// optedIn opts the namespace in without giving it a Schedule.
func optedIn(s *fixture) {
	s.Schedule, s.Namespace.Labels = nil, map[string]string{v1alpha1.LabelInject: v1alpha1.ModeEnabled}
}

func onNamespace(key, value string) edit {
	return func(s *fixture) { metav1.SetMetaDataAnnotation(&s.Namespace, key, value) }
}

// step is an optional edit at some hour, and the expected replica count after Podtide has reconciled.
type step struct {
	hour int
	edit edit
	want int32
}

func TestScenarios(t *testing.T) {
	const (
		start, stop = "another-autoscaler/start-time", "another-autoscaler/stop-time"
		asleepCount = v1alpha1.AnnotationAsleepReplicas
		manual, hpa = "kubectl/scale", "kube-controller-manager/scale"
		argo        = "argocd-controller"
	)
	office := annotation("downscaler/uptime", "Mon-Fri 08:00-19:00 UTC")
	for name, scenario := range map[string]struct {
		setUp []edit
		steps []step
	}{
		"a manual count lasts the night":                      {nil, []step{{19, nil, 0}, {21, scaledBy(manual, 1), 1}, {23, scaledBy(manual, 2), 2}, {31, nil, 2}, {32, nil, 3}, {43, nil, 0}}},
		"a manual count expires even if Podtide misses a day": {nil, []step{{19, nil, 0}, {21, scaledBy("k9s", 1), 1}, {44, nil, 0}, {56, nil, 3}}},
		"a count set manually in the day sleeps":              {nil, []step{{12, scaledBy(manual, 5), 5}, {19, nil, 0}, {32, nil, 5}}},
		"a user may start what was at zero":                   {[]edit{replicas(0)}, []step{{21, func(s *fixture) { scaledBy(manual, 2)(s); s.ScaledUpWhileAsleep = true }, 2}, {32, nil, 2}}},
		"a deploy at night is for the morning":                {nil, []step{{19, nil, 0}, {21, scaledBy("helm", 5), 0}, {32, nil, 5}}},
		"reverts back off until the next evening":             {nil, []step{{19, nil, 0}, {20, scaledBy(argo, 3), 0}, {20, scaledBy(argo, 3), 0}, {20, scaledBy(argo, 3), 0}, {20, scaledBy(argo, 3), 3}, {31, nil, 3}, {32, nil, 3}, {43, nil, 0}}},
		"asleepReplicas stay up, and the saved count returns": {[]edit{keepsAsleep(1)}, []step{{19, nil, 1}, {23, nil, 1}, {32, nil, 3}}},
		"asleepReplicas never scales up":                      {[]edit{keepsAsleep(2), replicas(1)}, []step{{19, nil, 1}, {32, nil, 1}}},
		"asleepReplicas may change at night":                  {[]edit{keepsAsleep(1)}, []step{{19, nil, 1}, {20, keepsAsleep(2), 2}, {21, annotation(asleepCount, "0"), 0}, {22, annotation(asleepCount, "50%"), 1}, {23, noSchedule, 3}}},
		"invalid asleep-replicas keeps it awake":              {[]edit{annotation(asleepCount, "one")}, []step{{19, nil, 3}}},
		"an autoscaler may scale above asleepReplicas":        {[]edit{keepsAsleep(1), func(s *fixture) { s.HPAMinReplicas = 2 }}, []step{{19, nil, 2}, {20, scaledBy(hpa, 4), 4}, {21, scaledBy(hpa, 2), 2}, {32, nil, 3}}},
		"an autoscaler's late write is no deploy":             {nil, []step{{19, nil, 0}, {19, scaledBy(hpa, 2), 0}, {32, nil, 3}}},
		"on request, the morning wakes nothing":               {[]edit{onRequest}, []step{{12, nil, 3}, {19, nil, 0}, {33, nil, 0}, {34, until(awakeUntil, 36), 3}, {40, nil, 3}, {43, nil, 0}, {57, nil, 0}}},
		"on request, a manual count lasts the day":            {[]edit{onRequest}, []step{{19, nil, 0}, {31, scaledBy(manual, 1), 1}, {42, nil, 1}, {43, nil, 0}, {58, until(awakeUntil, 60), 3}}},

		"on request, asleep-until ends":                          {[]edit{onRequest}, []step{{12, until(asleepUntil, 13), 0}, {13, nil, 3}, {19, nil, 0}, {33, nil, 0}}},
		"on request, asleep-until ends on another day":           {[]edit{onRequest}, []step{{12, until(asleepUntil, 13), 0}, {12, until(asleepUntil, 34), 0}, {20, nil, 0}, {33, nil, 0}, {34, nil, 3}}},
		"on request, it stays asleep after the window closes":    {[]edit{onRequest}, []step{{18, until(asleepUntil, 20), 0}, {20, nil, 0}, {33, nil, 0}}},
		"on request, the end of asleep-until wakes nothing else": {[]edit{onRequest}, []step{{19, nil, 0}, {33, until(asleepUntil, 34), 0}, {34, nil, 0}}},
		"with a stop alone, asleep-until ends":                   {[]edit{optedIn, annotation(stop, "0 18 * * *")}, []step{{10, nil, 3}, {12, until(asleepUntil, 13), 0}, {13, nil, 3}, {18, nil, 0}, {34, nil, 0}}},
		"a stop during asleep-until keeps it asleep":             {[]edit{optedIn, annotation(stop, "0 18 * * *")}, []step{{10, nil, 3}, {17, until(asleepUntil, 19), 0}, {18, nil, 0}, {19, nil, 0}}},

		"a deploy between two manual scales is for the morning": {nil, []step{{19, nil, 0}, {20, scaledBy(manual, 1), 1}, {21, scaledBy("helm", 5), 5}, {22, scaledBy(manual, 2), 2}, {32, nil, 5}}},
		"a deploy is saved even if a user then scales to zero":  {nil, []step{{19, nil, 0}, {20, scaledBy(manual, 1), 1}, {21, scaledBy("helm", 2), 2}, {22, scaledToZero, 0}, {32, nil, 2}}},

		"a manual scale to zero lasts only the night":             {[]edit{keepsAsleep(1)}, []step{{19, nil, 1}, {21, scaledToZero, 0}, {32, nil, 3}}},
		"a manual scale up and then to zero lasts only the night": {[]edit{keepsAsleep(1)}, []step{{19, nil, 1}, {20, scaledBy(manual, 2), 2}, {21, scaledToZero, 0}, {32, nil, 3}}},
		"a deploy of zero replicas lasts":                         {[]edit{keepsAsleep(1)}, []step{{19, nil, 1}, {21, scaledBy("helm", 0), 0}, {32, nil, 0}}},
		"an autoscaler may scale up a workload that was never scaled down": {
			[]edit{keepsAsleep(1), replicas(2), func(s *fixture) { s.HPAMinReplicas = 2 }},
			[]step{{19, nil, 2}, {20, scaledBy(hpa, 4), 4}, {21, scaledBy(hpa, 2), 2}, {32, nil, 2}},
		},
		"a saved count copied from its owner wakes nothing at night": {
			[]edit{sleeping("3"), owned(true), func(s *fixture) { s.set.OwnerReferences[0].Kind, s.Kinds = Rollouts.Kind, Kinds }},
			[]step{{19, nil, 0}, {32, nil, 3}},
		},
		"kube-downscaler's asleep count is not a deploy": {
			[]edit{optedIn, office, scaledBy("pykube-ng", 1), annotation("downscaler/original-replicas", "6")},
			[]step{{20, nil, 0}, {32, nil, 6}},
		},
		"a deploy overrides kube-downscaler's saved count": {
			[]edit{optedIn, office, scaledBy("helm", 2), annotation("downscaler/original-replicas", "6")},
			[]step{{20, nil, 0}, {32, nil, 2}},
		},

		"Another Autoscaler stops and starts": {
			[]edit{optedIn, annotation(stop, "00 18 * * 1-5"), annotation(start, "00 13 * * 1-5"), annotation("another-autoscaler/start-replicas", "2"), annotation("another-autoscaler/stop-replicas", "1")},
			[]step{{14, nil, 3}, {20, nil, 1}, {36, nil, 1}, {39, nil, 2}, {40, scaledBy(manual, 5), 5}},
		},
		"it starts what it had stopped itself":  {[]edit{optedIn, replicas(0), annotation(stop, "0 18 * * *"), annotation(start, "0 13 * * *")}, []step{{20, nil, 0}, {38, nil, 1}}},
		"a stop alone holds until someone acts": {[]edit{optedIn, annotation(stop, "0 18 * * *")}, []step{{10, nil, 3}, {20, nil, 0}, {34, nil, 0}, {35, scaledBy(manual, 2), 2}, {41, nil, 2}, {43, nil, 0}}},
		"a stop during awake-until is deferred": {[]edit{optedIn, annotation(stop, "0 18 * * *")}, []step{{10, nil, 3}, {17, until(awakeUntil, 20), 3}, {18, nil, 3}, {19, until(awakeUntil, 21), 3}, {20, nil, 3}, {21, nil, 0}, {34, nil, 0}}},
		"a deferred stop fires only once":       {[]edit{optedIn, annotation(stop, "0 18 * * *")}, []step{{10, until(awakeUntil, 20), 3}, {18, nil, 3}, {20, nil, 0}, {34, until(awakeUntil, 36), 3}, {37, nil, 3}, {42, nil, 0}}},
		"a start alone fires once":              {[]edit{optedIn, annotation(start, "0 8 * * *")}, []step{{7, nil, 3}, {9, nil, 1}, {10, scaledBy(manual, 0), 0}, {33, nil, 1}}},
		"an invalid start stops nothing":        {[]edit{optedIn, annotation(stop, "0 18 * * *"), annotation(start, "8am")}, []step{{10, nil, 3}, {20, nil, 3}}},

		"uptime":                                              {[]edit{optedIn, office}, []step{{18, nil, 3}, {19, nil, 0}, {32, nil, 3}, {5*24 + 12, nil, 0}}},
		"annotations need an opted-in namespace":              {[]edit{unlabelled, noSchedule, office}, []step{{20, nil, 3}}},
		"a label that names nothing is no opt-in":             {[]edit{noSchedule, office}, []step{{20, nil, 3}}},
		"a workload's annotations beat its namespace's label": {[]edit{annotation("downscaler/uptime", "always")}, []step{{20, nil, 3}}},
		"a workload's label beats its annotations":            {[]edit{label("always"), office}, []step{{20, nil, 3}}},
		"downtime on the namespace, in a zone":                {[]edit{optedIn, onNamespace("downscaler/downtime", "mon-mon 12:00-13:00 CET, Sat-Sun 00:00-24:00 UTC")}, []step{{10, nil, 3}, {11, nil, 0}, {12, nil, 3}, {6 * 24, nil, 0}}},
		"an absolute period includes its end":                 {[]edit{optedIn, annotation("downscaler/downtime", "2027-03-15T10:00:00+00:00-2027-03-15T13:00:00+01:00")}, []step{{9, nil, 3}, {10, nil, 0}, {12, nil, 0}, {13, nil, 3}}},
		"exclude, on a Schedule too":                          {nil, []step{{19, nil, 0}, {20, annotation("downscaler/exclude", "True"), 3}, {21, annotation("downscaler/exclude", "false"), 0}}},
		"exclude-until":                                       {[]edit{optedIn, office, annotation("downscaler/exclude-until", "2027-03-16")}, []step{{23, nil, 3}, {24, nil, 0}}},
		"force-uptime":                                        {[]edit{optedIn, office, onNamespace("downscaler/force-uptime", "Mon-Mon 21:00-22:00 UTC")}, []step{{20, nil, 0}, {21, nil, 3}, {22, nil, 0}}},
		"periods that were missed still count":                {[]edit{optedIn, annotation("downscaler/downscale-period", "Mon-Sun 19:30-19:35 UTC"), annotation("downscaler/upscale-period", "Mon-Sun 07:30-07:35 UTC")}, []step{{19, nil, 3}, {20, nil, 0}, {31, nil, 0}, {32, nil, 3}}},
		"a downscale-period alone":                            {[]edit{optedIn, annotation("downscaler/downscale-period", "Mon-Sun 19:30-19:35 UTC")}, []step{{19, nil, 3}, {20, nil, 0}, {36, nil, 0}, {37, scaledBy(manual, 1), 1}, {44, nil, 0}}},
		"kube-downscaler's saved count is honoured":           {[]edit{optedIn, office, replicas(1), annotation("downscaler/downtime-replicas", "1"), annotation("downscaler/original-replicas", "6")}, []step{{20, nil, 1}, {32, nil, 6}, {33, scaledBy(manual, 1), 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(scenario.setUp...)
			for _, step := range scenario.steps {
				if step.edit != nil {
					step.edit(s)
				}
				decision := s.step(hour(step.hour))
				if got := *s.set.Spec.Replicas; got != step.want {
					t.Fatalf("at hour %d: got %d replicas, want %d; decided %+v", step.hour, got, step.want, decision)
				}
				if again := s.decide(hour(step.hour)); again.Action != ActionNone {
					t.Fatalf("at hour %d: a second write is needed: %+v", step.hour, again)
				}
			}
		})
	}
}

func TestAnotherAutoscalersWeekendEndsOnMonday(t *testing.T) {
	d := newFixture(optedIn, annotation("another-autoscaler/stop-time", "00 18 * * 1-5"), annotation("another-autoscaler/start-time", "00 13 * * 1-5")).decide(hour(-12))
	if d.State != asleep || !d.NextChange.Equal(hour(13)) {
		t.Errorf("on Sunday: got %s until %s, want asleep until Monday 13:00", d.State, d.NextChange)
	}
}

func TestOnRequestTheEndOfAsleepUntilIsTheNextChange(t *testing.T) {
	for end, want := range map[int]int{13: 13, 20: 0, 34: 34} {
		s := newFixture(onRequest, until(asleepUntil, end))
		for _, when := range []string{"before", "after"} {
			if got := s.step(hour(12)).NextChange; !got.Equal(hour(want)) {
				t.Errorf("asleep until hour %d, %s the write: got %s, want hour %d", end, when, got, want)
			}
		}
	}
}

func TestARevertedChangeNamesTheFixForEachTool(t *testing.T) {
	for manager, fix := range map[string]string{
		"argocd-controller": "RespectIgnoreDifferences=true", "helm-controller": "driftDetection.ignore", "kustomize-controller": "op: remove, path: /spec/replicas", "terraform": "leave /spec/replicas out",
	} {
		d := newFixture(sleeping("3"), scaledBy(manager, 3), annotation(v1alpha1.AnnotationUndone, "3 since "+timestamp(hour(20)))).decide(hour(21))
		if d.Reason.Code != CodeChangeUndone || !strings.HasPrefix(d.Reason.Message, manager) || !strings.Contains(d.Reason.Message, fix) {
			t.Errorf("got %+v, want %s and %q", d.Reason, manager, fix)
		}
	}
}

func TestRestartsHappenOnceEach(t *testing.T) {
	cron := func(text string) edit { return annotation(v1alpha1.AnnotationRestartCron, text) }
	s := newFixture(cron("CRON_TZ=Europe/Berlin 0 3,12 * * *"))
	for _, step := range []struct {
		hour      int
		edit      edit
		restarted int
	}{{9, nil, 0}, {10, nil, 0}, {13, nil, 13}, {14, nil, 13}, {16, cron("0 2,15 * * *"), 13}, {19, nil, 13}, {27, nil, 13}, {32, nil, 13}, {39, nil, 39}} {
		if step.edit != nil {
			step.edit(s)
		}
		s.step(hour(step.hour))
		s.step(hour(step.hour))
		if got, _ := ParseTime(s.set.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"]); !got.Equal(hour(step.restarted)) {
			t.Fatalf("at hour %d: last restarted at %s, want hour %d", step.hour, got, step.restarted)
		}
	}
}

func TestTheWarningComesTenMinutesBeforeSleep(t *testing.T) {
	s, from := newFixture(), hour(19).Add(-10*time.Minute)
	if d := s.decide(from.Add(-time.Second)); d.SleepsSoon || !d.RequeueAt.Equal(from) {
		t.Errorf("a second early: got %+v", d)
	}
	if !s.decide(from).SleepsSoon || newFixture(replicas(0)).decide(from).SleepsSoon {
		t.Error("want a warning for a workload with pods, and for no other")
	}
}

func TestAScaledObjectSleepsInPlaceOfItsTarget(t *testing.T) {
	for name, test := range map[string]struct {
		edit   edit
		paused string
	}{
		"at zero": {replicas(3), "0"}, "at the asleepCount": {keepsAsleep(1), "1"},
		"unless the target is always awake": {label("always"), ""}, "or would lose its claims": {deletesClaims, ""},
	} {
		s := newFixture(test.edit)
		s.ScaledObject = new(ScaledObjects.Read(ScaledObjects.New()))
		if d := s.decide(hour(20)); d.Action != ActionNone {
			t.Errorf("%s: the target is written to: %+v", name, d)
		}
		in := s.Input
		in.Workload, in.Target, in.ScaledObject = *s.ScaledObject, &s.Workload, nil
		if got := in.Workload.Apply(Decide(in)).GetAnnotations()[kedaPausedReplicas]; got != test.paused {
			t.Errorf("%s: paused at %q, want %q", name, got, test.paused)
		}
	}
}

func TestADatabaseSleepsAfterItsClients(t *testing.T) {
	entry := func(s *fixture) Entry {
		decision := s.decide(hour(19))
		return Entry{s.Workload, decision}
	}
	db, web := newFixture(annotation(v1alpha1.AnnotationWakeOrder, "1")), newFixture()
	if !entry(db).ComesAfter(web.set) || entry(web).ComesAfter(db.set) {
		t.Fatal("want the database to follow its client, and not the other way round")
	}
	web.step(hour(19))
	for running, want := range map[int32]bool{1: true, 0: false} {
		web.set.Status = appsv1.StatefulSetStatus{Replicas: running}
		if got := entry(web).IsTransitioningTo(asleep); got != want {
			t.Errorf("with %d pods left: transitioning is %t", running, got)
		}
	}
}
