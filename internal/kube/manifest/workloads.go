package manifest

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podtide/podtide/internal/text"
)

// customWorkload is the part that Podtide plans with, in another project's kind. The kind's other fields are not checked.
type customWorkload struct {
	Spec struct {
		Replicas int32                  `json:"replicas"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

var customWorkloadKinds = map[schema.GroupKind]bool{{Group: "argoproj.io", Kind: "Rollout"}: true, {Group: "kubeflow.org", Kind: "Notebook"}: true}

func checkCustomWorkload(doc Document) error {
	if !customWorkloadKinds[doc.GVK.GroupKind()] {
		return nil
	}
	return doc.checkNumbers(reflect.TypeFor[customWorkload]())
}

func (w *warningSet) checkCustomWorkloadFields(doc Document) {
	unknown, _ := doc.decodeStrictly(&customWorkload{})
	for _, path := range unknown {
		nearest := text.Nearest(lastField(path), fieldsBeside(reflect.TypeFor[customWorkload](), path))
		if strings.HasPrefix(path, "spec.template.") || nearest != "" {
			w.addUnknownField(doc, path, nearest)
		}
	}
}
