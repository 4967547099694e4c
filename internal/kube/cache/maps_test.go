package cache

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/test/scene"
)

func TestWorkloadsShareEqualMapsAndKeepTheirValues(t *testing.T) {
	pods := []corev1.Pod{scene.Pod("web", 0, "cpu=1"), scene.Pod("api", 0, "cpu=1"), scene.Pod("api", 1, "cpu=2")}
	for i := range pods {
		want := pods[i].DeepCopy()
		ShareMaps(&pods[i])
		if diff := cmp.Diff(want, &pods[i]); diff != "" {
			t.Errorf("pod %d changed (-want +got):\n%s", i, diff)
		}
	}
	if reflect.ValueOf(pods[0].Spec.Containers[0].Resources.Requests).Pointer() != reflect.ValueOf(pods[1].Spec.Containers[0].Resources.Requests).Pointer() {
		t.Error("equal requests are held twice")
	}
}
