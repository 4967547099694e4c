package unmutated_test

import (
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/unmutated"
)

var noon = time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)

type evictions struct {
	recorder.EventRecorder
	pods []string
}

func (e *evictions) Eventf(pod, _ runtime.Object, _, _, _, _ string, _ ...any) {
	e.pods = append(e.pods, pod.(*corev1.Pod).Name)
}

// stuckPod is a ReplicaSet's GPU pod that lacks its toleration.
func stuckPod(name string, change func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ml", Name: name, CreationTimestamp: metav1.NewTime(noon.Add(-time.Minute)), Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", UID: "train", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a", Resources: corev1.ResourceRequirements{
			Limits: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")},
		}}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable"}}},
	}
	change(pod)
	return pod
}

func TestOnlyAStuckPodThatWillComeBackIsEvictedAndNeverInALoop(t *testing.T) {
	cluster := fake.NewFakeClient(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ml", Labels: map[string]string{v1alpha1.LabelInject: "enabled"}}},
		stuckPod("stuck", func(p *corev1.Pod) { p.Annotations[v1alpha1.AnnotationDoNotDisrupt] = "false" }),
		stuckPod("a-running", func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: corev1.PodRunning} }),
		stuckPod("b-pending-anyway", func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = nil }),
		stuckPod("job", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "Job" }),
		stuckPod("protected", func(p *corev1.Pod) { p.Annotations[v1alpha1.AnnotationDoNotDisrupt] = "true" }),
		stuckPod("protected-for-a-time", func(p *corev1.Pod) { p.Annotations[v1alpha1.AnnotationDoNotDisrupt] = "4h" }),
		stuckPod("mutated", func(p *corev1.Pod) { p.Annotations[v1alpha1.AnnotationRevision] = "older" }),
		stuckPod("finished", func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }),
	)
	policies, err := policy.LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	now, evicted := noon, &evictions{}
	scanner := &unmutated.Scanner{
		Replace: true, Namespace: "podtide-system", Client: cluster, APIReader: cluster, Events: evicted, Log: logr.Discard(),
		Now: func() time.Time { return now },
	}
	scan := func(want ...string) {
		t.Helper()
		err := scanner.Scan(t.Context(), &mutation.Mutator{Policies: policies, Facts: facts.FromFiles(cluster)})
		if diff := cmp.Diff(want, evicted.pods); err != nil || diff != "" {
			t.Fatalf("error %v; evicted (-want +got):\n%s", err, diff)
		}
	}

	scan("stuck")
	both := []string{"gpu", "scheduler"}
	want := unmutated.Report{CheckedAt: metav1.NewTime(noon), Count: 5, Stuck: 3, Pods: []unmutated.Pod{
		{Pod: "ml/job", Policies: both, Stuck: true}, {Pod: "ml/protected", Policies: both, Stuck: true}, {Pod: "ml/protected-for-a-time", Policies: both, Stuck: true},
		{Pod: "ml/a-running", Policies: both}, {Pod: "ml/b-pending-anyway", Policies: []string{"scheduler"}},
	}}
	if got, err := unmutated.Read(t.Context(), cluster, "podtide-system"); err != nil || !cmp.Equal(want, got) {
		t.Errorf("error %v (-want +got):\n%s", err, cmp.Diff(want, got))
	}

	if err := cluster.Create(t.Context(), stuckPod("again", func(p *corev1.Pod) { p.CreationTimestamp.Time = noon })); err != nil {
		t.Fatal(err)
	}
	now = noon.Add(5 * time.Minute)
	scan("stuck")
	now = noon.Add(2 * time.Hour)
	scan("stuck", "again")
}
