package hours

import (
	"errors"
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
)

func TestAScaledObjectIsPausedOnlyOnceItsTargetsCountIsSaved(t *testing.T) {
	s, scaler := newHarness(t), hours.ScaledObjects.New()
	scaler.SetNamespace(web.Namespace)
	scaler.SetName("queue")
	must(t, s.Create(t.Context(), scaler))
	in, err := s.reconciler.gatherer.Input(t.Context(), hours.ScaledObjects.Read(scaler), hour(19))
	must(t, err)
	in.Target = new(hours.Deployments.Read(s.web()))
	pause := func() error { return s.reconciler.apply(t.Context(), &in, &workloadState{decision: hours.Decide(in)}) }

	s.beforePatch = func() error { return errors.New("refused") }
	if err := pause(); err == nil || s.patches != 1 {
		t.Fatalf("got %v after %d patches, want to stop at the first", err, s.patches)
	}
	s.beforePatch = func() error {
		if got := s.web().Annotations[v1alpha1.AnnotationReplicasBeforePause]; s.patches == 3 && got != "3" {
			t.Errorf("paused with %q saved, want 3", got)
		}
		return nil
	}
	must(t, pause())
	s.wantEvents(reasonAsleep)

	must(t, s.Delete(t.Context(), scaler))
	s.scale(0)
	s.reconcileAt(32)
	s.want(3, "")
}

func TestAFormerLeaderSavesNoOutdatedCount(t *testing.T) {
	s, scaler := newHarness(t), hours.ScaledObjects.New()
	scaler.SetNamespace(web.Namespace)
	scaler.SetName("queue")
	must(t, s.Create(t.Context(), scaler))
	decided, err := s.reconciler.gatherer.Input(t.Context(), hours.ScaledObjects.Read(scaler), hour(19))
	must(t, err)
	decided.Target = new(hours.Deployments.Read(s.web()))

	s.scale(5)
	must(t, s.reconciler.apply(t.Context(), &decided, &workloadState{decision: hours.Decide(decided)}))
	if saved := s.web().Annotations[v1alpha1.AnnotationReplicasBeforePause]; saved != "" {
		t.Errorf("saved the count %s of a workload that has 5 replicas", saved)
	}
}
