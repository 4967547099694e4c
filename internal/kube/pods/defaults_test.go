package pods

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAPodLevelLimitAsTheDefaultRequest(t *testing.T) {
	for name, test := range map[string]struct {
		resource        corev1.ResourceName
		container, want string
	}{
		"memory that no container requests":    {"memory", "", "2Gi"},
		"memory that a container requests":     {"memory", "512Mi", "512Mi"},
		"huge pages that a container requests": {"hugepages-2Mi", "512Mi", "2Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{Spec: corev1.PodSpec{
				Containers: []corev1.Container{{}},
				Resources:  &corev1.ResourceRequirements{Limits: corev1.ResourceList{test.resource: resource.MustParse("2Gi")}},
			}}
			if test.container != "" {
				pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{test.resource: resource.MustParse(test.container)}
			}
			ApplyDefaults(&pod.Spec)
			if got := Requests(pod)[test.resource]; got.String() != test.want {
				t.Errorf("got a request of %s, want %s", &got, test.want)
			}
		})
	}
}
