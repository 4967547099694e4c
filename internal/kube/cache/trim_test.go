package cache_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
	"github.com/podtide/podtide/test/scene"
)

func TestACachedReplicaSetKeepsOnlyTheSizeOfItsPods(t *testing.T) {
	for replicas, want := range map[int32]corev1.PodSpec{
		0: {},
		3: {Containers: []corev1.Container{scene.Container("app", "cpu=1")}},
	} {
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: map[string]string{"note": "long"}},
			Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: scene.Selector("app=web"), Template: scene.Template("web", "cpu=1", scene.Claims("data"))},
		}
		set.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "MODE", Value: "live"}}
		// A cache may trim an object twice.
		kubecache.Trim(set)
		kubecache.Trim(set)
		trimmed := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.ReplicaSetSpec{Template: corev1.PodTemplateSpec{Spec: want}}}
		if diff := cmp.Diff(trimmed, set); diff != "" {
			t.Errorf("with %d replicas (-want +got):\n%s", replicas, diff)
		}
	}
}
