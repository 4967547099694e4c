package extender

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/placement"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/test/scene"
)

func TestCachedReplicasKeepTheirClassAndShareTheirMaps(t *testing.T) {
	transform := CacheOptions("podtide-system").DefaultTransform
	cached := func(i int, requests string) *corev1.Pod {
		pod := scene.Pod("web", i, requests, scene.Labelled(appsv1.DefaultDeploymentUniqueLabelKey+"=6d4cf56db6"))
		pod.OwnerReferences[0].Name = "web-6d4cf56db6"
		want := placement.Class{Workload: pod.Namespace + "/ReplicaSet/web", Size: placement.SizeOf(scene.Resources(requests))}
		// A paged list transforms each pod twice.
		for range 2 {
			if _, err := transform(&pod); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, placement.Class{Workload: placement.WorkloadOf(&pod), Size: placement.SizeOf(podutil.Requests(&pod))}); diff != "" {
				t.Errorf("the class of pod %d (-want +got):\n%s", i, diff)
			}
		}
		return &pod
	}
	first, second, larger := cached(0, "cpu=1"), cached(1, "cpu=1"), cached(2, "cpu=2")

	shared := func(a, b any) bool { return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() }
	if !shared(first.Spec.Overhead, second.Spec.Overhead) || !shared(first.Labels, second.Labels) || !shared(second.OwnerReferences, larger.OwnerReferences) {
		t.Error("replicas hold their own copies of equal requests, labels or owners")
	}
}
