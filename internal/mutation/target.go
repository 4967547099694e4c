package mutation

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/mutation/patch"
)

// templatePaths says where each kind of workload keeps its pod template.
var templatePaths = map[[2]string][]string{
	{"v1", "ReplicationController"}: {"spec", "template"},
	{"apps/v1", "Deployment"}:       {"spec", "template"},
	{"apps/v1", "ReplicaSet"}:       {"spec", "template"},
	{"apps/v1", "StatefulSet"}:      {"spec", "template"},
	{"apps/v1", "DaemonSet"}:        {"spec", "template"},
	{"batch/v1", "Job"}:             {"spec", "template"},
	{"batch/v1", "CronJob"}:         {"spec", "jobTemplate", "spec", "template"},
}

// Template returns a workload's pod template, or nil for any other object.
func Template(object map[string]any) map[string]any {
	if path := templatePath(object); path != nil {
		return fields(object, path...)
	}
	return nil
}

// SamePods reports whether two versions of a workload would get the same answer, as they do when it is only scaled.
func SamePods(workload, other map[string]any) bool {
	return reflect.DeepEqual(Template(workload), Template(other)) && !slices.ContainsFunc(podAnnotations, func(name string) bool {
		return stringAt(workload, "metadata", "annotations", name) != stringAt(other, "metadata", "annotations", name)
	})
}

func templatePath(object map[string]any) []string {
	return templatePaths[[2]string{stringAt(object, "apiVersion"), stringAt(object, "kind")}]
}

// subject is the pod in an object: the object itself, or its template.
type subject struct {
	// written is the pod or template as its author wrote it, found at path. Fragments are merged into this.
	written map[string]any
	path    []string
	// pod is what the webhook would be sent, and so what policies see: written plus assumed.
	pod     map[string]any
	assumed []patch.Fragment
	// isIngress marks the one subject that is no pod. Then written and pod are both the Ingress.
	isIngress bool
}

// IsIngress reports whether an object is the one kind, besides pods, that policies change.
func IsIngress(object map[string]any) bool {
	return stringAt(object, "apiVersion") == "networking.k8s.io/v1" && stringAt(object, "kind") == "Ingress"
}

func (s subject) schema() *patch.Schema {
	if s.isIngress {
		return patch.Ingress()
	}
	return patch.Pod()
}

func (s subject) noun() string {
	if s.isIngress {
		return "Ingress"
	}
	return "pod"
}

// isForOtherKind spots the fragment of a policy that doesn't check input.object.kind.
func (s subject) isForOtherKind(fragment map[string]any) bool {
	own, other := patch.Pod().Field("spec"), patch.Ingress().Field("spec")
	if s.isIngress {
		own, other = other, own
	}
	for name := range fields(fragment, "spec") {
		if own.Field(name) == nil && other.Field(name) != nil {
			return true
		}
	}
	return false
}

func subjectOf(request Request) (subject, bool) {
	object := request.Object
	if IsIngress(object) {
		// A refusal would keep a controller from lifting its finalizer.
		return subject{written: object, pod: object, isIngress: true}, lookup(object, "metadata", "deletionTimestamp") == nil
	}
	path := templatePath(object)
	if path == nil && (stringAt(object, "apiVersion") != "v1" || stringAt(object, "kind") != "Pod") {
		return subject{}, false
	}
	written := fields(object, path...)
	if fields(written, "spec") == nil {
		return subject{}, false
	}
	if request.Defaulted && path == nil {
		return subject{written: written, pod: written}, true
	}

	metadata := map[string]any{"namespace": request.Namespace}
	if path != nil {
		metadata["generateName"] = stringAt(object, "metadata", "name") + "-"
		metadata["ownerReferences"] = []any{ownerOfPods(object)}
	}
	toCome := map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": specDefaults(written)}
	return subject{
		written: written,
		path:    path,
		pod:     patch.Pod().Merge(written, []patch.Fragment{{Strength: patch.Default, Object: toCome}}).Object,
		assumed: []patch.Fragment{{Strength: patch.Assumed, Object: toCome}},
	}, true
}

func ownerOfPods(workload map[string]any) map[string]any {
	kind := stringAt(workload, "kind")
	switch kind {
	case "Deployment":
		kind = "ReplicaSet"
	case "CronJob":
		kind = "Job"
	}
	return map[string]any{
		"apiVersion": workload["apiVersion"], "kind": kind, "name": stringAt(workload, "metadata", "name"), "uid": "", "controller": true,
	}
}

// specDefaults are those of the API server's defaults that bear on scheduling.
func specDefaults(pod map[string]any) map[string]any {
	spec := map[string]any{"schedulerName": corev1.DefaultSchedulerName}
	var tolerations []any
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerations = append(tolerations, map[string]any{
			"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": json.Number("300"),
		})
	}
	spec["tolerations"] = tolerations
	for _, kind := range containerLists {
		var containers []any
		for _, container := range list(pod, "spec", kind) {
			if limits := fields(container, "resources", "limits"); len(limits) > 0 && stringAt(container, "name") != "" {
				containers = append(containers, map[string]any{"name": stringAt(container, "name"), "resources": nest(limits, "requests")})
			}
		}
		spec[kind] = containers
	}
	return spec
}

// try merges proposals, and returns the first problem that the pod would have and its author didn't give it.
func (s subject) try(proposals []proposal) (merged patch.Result, problem string) {
	fragments := slices.Clone(s.assumed)
	for _, proposal := range proposals {
		fragments = append(fragments, proposal.fragments...)
	}
	merged = s.schema().Merge(s.written, fragments)
	if len(merged.Patch) == 0 {
		return merged, ""
	}
	return merged, newProblem(s.written, merged.Object, s.isIngress)
}

// embed puts a shaped pod back where it was found, and points its patch there.
func (s subject) embed(object, shaped map[string]any, patch []patch.Operation) (map[string]any, []patch.Operation) {
	if s.path != nil {
		prefix := "/" + strings.Join(s.path, "/")
		for i := range patch {
			patch[i].Path = prefix + patch[i].Path
		}
	}
	return replaced(object, shaped, s.path), patch
}
