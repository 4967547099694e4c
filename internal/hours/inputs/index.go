package inputs

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/downscalers"
	"github.com/podtide/podtide/internal/hours/podrecord"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Index names the field index that a Gatherer needs. Register it, with IndexKeys, for every workload kind and for IndexedObjects.
const Index = "hours"

const (
	keyForcesUptime = "forces-uptime"
	keyOrdered      = "ordered"
)

// IndexedObjects returns an object of each indexed kind that is not a workload.
func IndexedObjects() []client.Object {
	return []client.Object{&corev1.Pod{}, &autoscalingv2.HorizontalPodAutoscaler{}, &v1alpha1.NodeRequest{}}
}

// IndexKeys returns an object's keys in Index.
func IndexKeys(object client.Object) (keys []string) {
	switch object := object.(type) {
	case *corev1.Pod:
		if ForcesUptime(object) {
			keys = append(keys, keyForcesUptime)
		}
		return append(keys, podrecord.OwnerOfPod(object))
	case *autoscalingv2.HorizontalPodAutoscaler:
		return []string{TargetOf(object).String()}
	case *v1alpha1.NodeRequest:
		return []string{object.Status.NodeName}
	case *unstructured.Unstructured:
		if object.GroupVersionKind() == hours.ScaledObjects.GroupVersionKind {
			keys = append(keys, hours.ScaledObjects.Read(object).Target.String())
		}
	}
	if _, ordered := hours.WakeOrder(object); ordered {
		keys = append(keys, keyOrdered)
	}
	return keys
}

// ForcesUptime reports whether a pod keeps its namespace awake.
func ForcesUptime(pod *corev1.Pod) bool {
	return downscalers.ForcesUptime(pod.Annotations) && !podutil.IsFinished(pod)
}

// TargetOf returns the workload that an autoscaler scales.
func TargetOf(autoscaler *autoscalingv2.HorizontalPodAutoscaler) hours.Ref {
	return hours.Ref{Kind: autoscaler.Spec.ScaleTargetRef.Kind, Name: autoscaler.Spec.ScaleTargetRef.Name}
}
