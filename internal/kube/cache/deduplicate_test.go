package cache

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/test/scene"
)

func TestReplicasShareWhatIsEqualAndKeepTheirValues(t *testing.T) {
	pods := []corev1.Pod{
		scene.Pod("web", 0, "cpu=1"),
		scene.Pod("web", 1, "cpu=1", scene.Labelled("canary=true")),
		scene.Pod("web", 2, "cpu=2"),
	}
	var replicas deduplicator
	for i := range pods {
		want := pods[i].DeepCopy()
		replicas.share(&pods[i])
		if diff := cmp.Diff(want, &pods[i]); diff != "" {
			t.Errorf("pod %d changed (-want +got):\n%s", i, diff)
		}
	}
	if &pods[0].Spec.Containers[0] != &pods[1].Spec.Containers[0] {
		t.Error("equal containers are held twice")
	}
}
