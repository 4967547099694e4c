package forecast

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/internal/text"
)

// Objects whose API group or kind ends in one of these may quote a pod spec, but create no pods themselves.
var (
	groupsWithoutWorkloads = []string{"kyverno.io", "gatekeeper.sh", "apiextensions.k8s.io", "fluxcd.io"}
	kindsWithoutWorkloads  = []string{"Template", "ApplicationSet"}
)

var argoApplication = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}

// warnOfUnplannedKinds names the custom resources, such as a PyTorchJob, whose operator would create pods that the plan lacks.
func warnOfUnplannedKinds(documents []manifest.Document, pods []*corev1.Pod, entries []inputs.Entry) (warnings []string) {
	if len(documents) == 0 {
		return nil
	}
	planned, byKind := plannedOwners(documents, pods, entries), map[string]sets.Set[string]{}
	for _, document := range documents {
		kind, namespace := document.GVK.Kind, cmp.Or(document.Namespace, metav1.NamespaceDefault)
		if planned.Has(inputs.WorkloadKey{Namespace: namespace, Ref: hours.Ref{Kind: kind, Name: document.Name}}) || !isCustomWorkload(document) {
			continue
		}
		if byKind[kind] == nil {
			byKind[kind] = sets.New[string]()
		}
		byKind[kind].Insert(namespace + "/" + cmp.Or(document.Name, "(unnamed)"))
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		warnings = append(warnings, fmt.Sprintf("%s %s: not planned, because Podtide does not know which pods this kind creates; "+
			"add those Pods, or an equivalent Job or Deployment, with an ownerReference to it", kind, text.List(sets.List(byKind[kind]))))
	}
	return warnings
}

// plannedOwners returns the workloads whose pods are in the plan, and every object that owns another in the input.
func plannedOwners(documents []manifest.Document, pods []*corev1.Pod, entries []inputs.Entry) sets.Set[inputs.WorkloadKey] {
	planned := sets.New[inputs.WorkloadKey]()
	addOwners := func(object metav1.Object) {
		for _, owner := range object.GetOwnerReferences() {
			planned.Insert(inputs.WorkloadKey{Namespace: object.GetNamespace(), Ref: hours.Ref{Kind: owner.Kind, Name: owner.Name}})
		}
	}
	for _, pod := range pods {
		addOwners(pod)
	}
	for _, document := range documents {
		var object metav1.PartialObjectMetadata
		if document.GVK.Kind != "Pod" && bytes.Contains(document.JSON, []byte(`"ownerReferences"`)) && json.Unmarshal(document.JSON, &object) == nil {
			object.Namespace = cmp.Or(object.Namespace, metav1.NamespaceDefault)
			addOwners(&object)
		}
	}
	for _, entry := range entries {
		if w := entry.Workload; w.Template != nil {
			planned.Insert(inputs.WorkloadKey{Namespace: w.Object.GetNamespace(), Ref: w.Ref()})
		}
	}
	return planned
}

func isCustomWorkload(document manifest.Document) bool {
	endsIn := func(name string, suffixes []string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}
	kind := document.GVK.GroupKind()
	if scheme.Scheme.Recognizes(document.GVK) || kind == argoApplication || endsIn(kind.Group, groupsWithoutWorkloads) || endsIn(kind.Kind, kindsWithoutWorkloads) {
		return false
	}
	if kind == hours.Rollouts.GroupKind() && bytes.Contains(document.JSON, []byte(`"workloadRef"`)) {
		return true
	}
	var object unstructured.Unstructured
	return bytes.Contains(document.JSON, []byte(`"containers"`)) && object.UnmarshalJSON(document.JSON) == nil && !isHelmTest(&object) && holdsPodSpec(object.Object["spec"])
}

// holdsPodSpec reports whether decoded JSON has a list of containers at any depth.
func holdsPodSpec(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, holdsPodSpec)
	case map[string]any:
		if containers, _ := value["containers"].([]any); len(containers) > 0 {
			_, isObject := containers[0].(map[string]any)
			return isObject
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsPodSpec)
	}
	return false
}
