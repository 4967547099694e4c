package hours

import (
	"cmp"
	"math"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podtide/podtide/api/v1alpha1"
)

const (
	kedaPausedReplicas = "autoscaling.keda.sh/paused-replicas"
	kedaPaused         = "autoscaling.keda.sh/paused"
	notebookStopped    = "kubeflow-resource-stopped"

	kedaDefaultMaxReplicas = 100
)

// ScaledObjects are paused at the asleep replica count, and KEDA then scales their targets down.
var ScaledObjects = customKind("scaledobjects.keda.sh", schema.GroupVersionKind{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"}, Kind{
	StopVerb: "Paused", StartVerb: "Resumed",
	read: func(object Object) Workload {
		annotations := object.GetAnnotations()
		_, pausedAtCount := annotations[kedaPausedReplicas]
		paused, err := strconv.ParseBool(cmp.Or(annotations[kedaPaused], "false"))
		on := oneIf(!pausedAtCount && !paused && err == nil)
		kind, _, _ := unstructured.NestedString(content(object), "spec", "scaleTargetRef", "kind")
		name, _, _ := unstructured.NestedString(content(object), "spec", "scaleTargetRef", "name")
		// An idle target may go below minReplicaCount.
		minimum := countAt(object, countAt(object, 0, "spec", "minReplicaCount"), "spec", "idleReplicaCount")
		return Workload{
			Replicas: on, Ready: on, Target: Ref{cmp.Or(kind, "Deployment"), name},
			TargetRange: ReplicaRange{minimum, countAt(object, kedaDefaultMaxReplicas, "spec", "maxReplicaCount")},
		}
	},
	set: func(object Object, d Decision) {
		annotate(object, map[string]string{kedaPausedReplicas: textIf(d.Replicas == 0, formatCount(d.AsleepReplicas))})
	},
	replicasPath: []string{"metadata", "annotations", kedaPausedReplicas},
})

// Notebooks are stopped with the annotation that Kubeflow's dashboard uses.
var Notebooks = customKind("notebooks.kubeflow.org", schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: "Notebook"}, Kind{
	StopVerb: "Stopped", StartVerb: "Started",
	read: func(object Object) Workload {
		_, stopped := object.GetAnnotations()[notebookStopped]
		ready := countAt(object, 0, "status", "readyReplicas")
		return Workload{Replicas: oneIf(!stopped), Ready: ready, Running: ready, Template: templateOf(object)}
	},
	set: func(object Object, d Decision) {
		annotate(object, map[string]string{notebookStopped: textIf(d.Replicas == 0, object.GetAnnotations()[v1alpha1.AnnotationSleptAt])})
	},
	replicasPath: []string{"metadata", "annotations", notebookStopped},
})

// Rollouts are Argo Rollouts, which sleep by lowering spec.replicas.
var Rollouts = Scalable("rollouts.argoproj.io", schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"},
	[]string{"spec", "replicas"}, []string{"status", "replicas"})

// Scalable returns the Kind for a custom resource with a scale subresource, given the paths of its spec and status counts.
// Podtide writes to the resource rather than the subresource, so that one write both lowers and saves the count.
func Scalable(crd string, gvk schema.GroupVersionKind, spec, status []string) *Kind {
	return customKind(crd, gvk, Kind{
		read: func(object Object) Workload {
			w := Workload{Replicas: countAt(object, 1, spec...), Running: countAt(object, 0, status...), Template: templateOf(object)}
			// A kind without readyReplicas never looks ready, so workloads that wait for it wait until orderTimeout.
			w.Ready = countAt(object, 0, "status", "readyReplicas")
			if selector := new(metav1.LabelSelector); decode(object, selector, "spec", "selector") && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
				w.Selector = selector
			}
			whenScaled, _, _ := unstructured.NestedString(content(object), "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
			w.DeletesClaims = whenScaled == "Delete"
			return w
		},
		set: func(object Object, d Decision) {
			// This fails only if the path crosses a value that is not an object, which the CRD's schema rules out.
			_ = unstructured.SetNestedField(content(object), int64(d.Replicas), spec...)
		},
		replicasPath: spec,
	})
}

func customKind(crd string, gvk schema.GroupVersionKind, kind Kind) *Kind {
	kind.CRD, kind.GroupVersionKind = crd, gvk
	kind.New = func() Object {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(gvk)
		return object
	}
	kind.NewList = func() List {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		return list
	}
	return &kind
}

func content(object Object) map[string]any { return object.(*unstructured.Unstructured).Object }

func countAt(object Object, fallback int32, path ...string) int32 {
	value, found, err := unstructured.NestedInt64(content(object), path...)
	if !found || err != nil {
		return fallback
	}
	return int32(min(max(value, 0), math.MaxInt32))
}

func templateOf(object Object) *corev1.PodTemplateSpec {
	if template := new(corev1.PodTemplateSpec); decode(object, template, "spec", "template") && len(template.Spec.Containers) > 0 {
		return template
	}
	return nil
}

func decode(object Object, into any, path ...string) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(content(object), path...)
	fields, isObject := value.(map[string]any)
	return isObject && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, into) == nil
}
