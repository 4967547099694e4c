package manifest

import (
	"errors"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// trimmingDecoder decodes a dump, and trims its running pods as a cache would.
type trimmingDecoder struct {
	transform func(any) (any, error)
	// options skip the bulk of what would be trimmed, and decode once the values that replicas repeat.
	options jsonv2.Options
	// These arrays are used again for each pod, since trimming copies what it keeps of them.
	containers [8]corev1.Container
	volumes    [16]corev1.Volume
	conditions [8]corev1.PodCondition
}

func newTrimmingDecoder() *trimmingDecoder {
	return &trimmingDecoder{transform: kubecache.Transform(), options: jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
		skip[[]metav1.ManagedFieldsEntry](), skip[[]corev1.EnvVar](), skip[[]corev1.EnvFromSource](), skip[*corev1.Probe](), skip[*corev1.Lifecycle](),
		skip[*corev1.SecurityContext](), skip[*corev1.PodSecurityContext](), skip[corev1.ProjectedVolumeSource](), skip[[]corev1.ContainerStatus](),
		once[map[string]string](nil), once[[]metav1.OwnerReference](nil), once[metav1.Time](nil),
		once[*corev1.Affinity](nil), once[[]corev1.Toleration](nil), once[[]corev1.TopologySpreadConstraint](nil),
		once[corev1.ResourceRequirements](mayHoldBadNumber), once[corev1.ResourceList](mayHoldBadNumber), once[resource.Quantity](mayBeBadNumber),
	)))}
}

func (t *trimmingDecoder) decode(doc *Document, index int) (client.Object, error) {
	pod := t.decodeRunningPod(*doc)
	if pod == nil {
		object, err := decodeWithDefaults(doc, index)
		if pod, _ = object.(*corev1.Pod); pod == nil || !doc.generated || !isRunningReplica(pod) {
			doc.detach()
			return object, err
		}
	}
	doc.JSON, doc.origin = nil, origin{}
	_, err := t.transform(pod)
	return pod, err
}

// decodeRunningPod returns nil for any other document, and for a pod that needs the skipped fields, defaults or an error message.
func (t *trimmingDecoder) decodeRunningPod(doc Document) *corev1.Pod {
	if !doc.generated || doc.GVK != corev1.SchemeGroupVersion.WithKind("Pod") || doc.Namespace == "" || doc.Name == "" {
		return nil
	}
	pod := &corev1.Pod{}
	pod.Spec.Containers, pod.Spec.Volumes, pod.Status.Conditions = t.containers[:0], t.volumes[:0], t.conditions[:0]
	if jsonv2.Unmarshal(doc.JSON, pod, t.options) != nil || !isRunningReplica(pod) || len(pod.Spec.Containers) == 0 || podutil.IsResizing(&pod.Status) {
		return nil
	}
	return pod
}

func isRunningReplica(pod *corev1.Pod) bool {
	return len(pod.OwnerReferences) > 0 && pod.Spec.NodeName != ""
}

func skip[T any]() *jsonv2.Unmarshalers {
	return jsonv2.UnmarshalFunc(func([]byte, *T) error { return nil })
}

var errNeedsChecking = errors.New("the value needs checking")

// once remembers recent values by their text, so pods share them and must not change them. It does not decode a text that needsChecking, if given, is true of.
func once[T any](needsChecking func([]byte) bool) *jsonv2.Unmarshalers {
	const maxRemembered = 1024
	known := map[string]T{}
	return jsonv2.UnmarshalFunc(func(text []byte, into *T) error {
		var found bool
		if *into, found = known[string(text)]; found {
			return nil
		}
		if needsChecking != nil && needsChecking(text) {
			return errNeedsChecking
		}
		if err := jsonv2.Unmarshal(text, into); err != nil {
			return err
		}
		if len(known) == maxRemembered {
			clear(known)
		}
		known[string(text)] = *into
		return nil
	})
}
