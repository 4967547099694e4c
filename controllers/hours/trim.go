package hours

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
)

// trim drops, in place, what no decision reads. Writes are patches of what changed, so nothing dropped here is lost.
func trim(object metav1.Object) {
	if annotations := object.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		// Emptied and not removed, as the patch that takes away an object's last annotation would take away all of them.
		annotations[corev1.LastAppliedConfigAnnotation] = ""
		object.SetAnnotations(annotations)
	}
	switch object := object.(type) {
	case *appsv1.Deployment:
		object.Spec.Template = corev1.PodTemplateSpec{Spec: podrecord.Trim(&object.Spec.Template.Spec)}
		hours.Deployments.TrimManagedFields(object)
	case *appsv1.StatefulSet:
		object.Spec.Template = corev1.PodTemplateSpec{Spec: podrecord.Trim(&object.Spec.Template.Spec)}
		hours.StatefulSets.TrimManagedFields(object)
	case *batchv1.CronJob:
		object.Spec.JobTemplate = batchv1.JobTemplateSpec{}
		hours.CronJobs.TrimManagedFields(object)
	case *unstructured.Unstructured:
		// Which of its managed fields is the count depends on its CRD.
	case *autoscalingv2.HorizontalPodAutoscaler:
		object.ManagedFields, object.Spec.Metrics, object.Status = nil, nil, autoscalingv2.HorizontalPodAutoscalerStatus{}
	case *v1alpha1.NodeRequest:
		object.ManagedFields, object.Spec.Pods = nil, nil
	default:
		object.SetManagedFields(nil)
	}
}
