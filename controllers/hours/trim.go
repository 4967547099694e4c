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

// trim removes, in place, the fields that no decision reads. Writes are patches, so these fields are never lost in the cluster.
func trim(object metav1.Object) {
	if annotations := object.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		// Empty it rather than remove it. A merge patch that removes the last cached annotation would remove all the real ones.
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
		// Keep its managedFields, because only its CRD says which field is the replica count.
	case *autoscalingv2.HorizontalPodAutoscaler:
		object.ManagedFields, object.Spec.Metrics, object.Status = nil, nil, autoscalingv2.HorizontalPodAutoscalerStatus{}
	case *v1alpha1.NodeRequest:
		object.ManagedFields, object.Spec.Pods = nil, nil
	default:
		object.SetManagedFields(nil)
	}
}
