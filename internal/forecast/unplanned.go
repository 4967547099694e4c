package forecast

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/kube/scheme"
)

// groupsWithoutWorkloads are the suffixes of API groups whose objects quote pod specs, but create no pods.
var groupsWithoutWorkloads = []string{"kyverno.io", "gatekeeper.sh", "apiextensions.k8s.io"}

// warnOfUnplannedKinds names the custom resources, such as a PyTorchJob, whose operator would create pods that the plan lacks.
func warnOfUnplannedKinds(documents []manifest.Document, pods []*corev1.Pod, entries []inputs.Entry) (warnings []string) {
	if len(documents) == 0 {
		return nil
	}
	planned, byKind := plannedOwners(pods, entries), map[string]sets.Set[string]{}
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
		const maxNames = 3
		names := sets.List(byKind[kind])
		list := strings.Join(names[:min(len(names), maxNames)], ", ")
		if len(names) > maxNames {
			list += fmt.Sprintf(" and %d more", len(names)-maxNames)
		}
		warnings = append(warnings, fmt.Sprintf("%s %s: not planned, because Podtide does not know which pods this kind creates; "+
			"add those Pods, or an equivalent Job or Deployment, to the input", kind, list))
	}
	return warnings
}

// plannedOwners returns the workloads whose pods are in the plan, and the owners of those workloads and of the pods.
func plannedOwners(pods []*corev1.Pod, entries []inputs.Entry) sets.Set[inputs.WorkloadKey] {
	planned := sets.New[inputs.WorkloadKey]()
	addOwners := func(object metav1.Object) {
		for _, owner := range object.GetOwnerReferences() {
			planned.Insert(inputs.WorkloadKey{Namespace: object.GetNamespace(), Ref: hours.Ref{Kind: owner.Kind, Name: owner.Name}})
		}
	}
	for _, pod := range pods {
		addOwners(pod)
	}
	for _, entry := range entries {
		if w := entry.Workload; w.Template != nil {
			planned.Insert(inputs.WorkloadKey{Namespace: w.Object.GetNamespace(), Ref: w.Ref()})
			addOwners(w.Object)
		}
	}
	return planned
}

func isCustomWorkload(document manifest.Document) bool {
	if scheme.Scheme.Recognizes(document.GVK) || !bytes.Contains(document.JSON, []byte(`"containers"`)) ||
		slices.ContainsFunc(groupsWithoutWorkloads, func(suffix string) bool { return strings.HasSuffix(document.GVK.Group, suffix) }) {
		return false
	}
	var object unstructured.Unstructured
	return object.UnmarshalJSON(document.JSON) == nil && !isHelmTest(&object) && holdsPodSpec(object.Object["spec"])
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
