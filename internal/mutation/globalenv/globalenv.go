// Package globalenv defines mirrors: the copies of a global ConfigMap in other namespaces. The mirror controller
// and the webhook share it. A ConfigMap that fails IsMirror belongs to a user, and is never changed.
package globalenv

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Policy is the policy that refers to mirrors.
const Policy = "env"

const prefix = "podtide-"

// Sources selects the global ConfigMaps in Podtide's namespace.
func Sources() labels.Selector {
	return labels.SelectorFromValidatedSet(labels.Set{v1alpha1.LabelGlobalEnv: "true"})
}

// Mirrors selects every mirror, and whatever else carries a mirror's label.
func Mirrors() labels.Selector {
	return labels.SelectorFromValidatedSet(labels.Set{v1alpha1.LabelMirror: "true"})
}

// MirrorName names the mirrors of a global ConfigMap. It returns false if the prefixed name would be too long.
func MirrorName(source string) (string, bool) {
	return prefix + source, len(prefix+source) <= validation.DNS1123SubdomainMaxLength
}

// NewMirror returns a source's mirror for a namespace. It copies the data and nothing else.
func NewMirror(source *corev1.ConfigMap, namespace string) *corev1.ConfigMap {
	name, _ := MirrorName(source.Name)
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        name,
			Labels:      map[string]string{v1alpha1.LabelMirror: "true"},
			Annotations: map[string]string{v1alpha1.AnnotationMirrorOf: source.Namespace + "/" + source.Name},
		},
		Data: maps.Clone(source.Data),
	}
}

// IsMirror reports whether the Podtide in ownNamespace made a ConfigMap.
// A copy that a user saved under another name keeps the label, but its annotation no longer matches.
func IsMirror(configMap *corev1.ConfigMap, ownNamespace string) bool {
	source, prefixed := strings.CutPrefix(configMap.Name, prefix)
	return prefixed && configMap.Labels[v1alpha1.LabelMirror] == "true" &&
		configMap.Annotations[v1alpha1.AnnotationMirrorOf] == ownNamespace+"/"+source
}
