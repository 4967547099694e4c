package mutation

import (
	"encoding/json"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/kinds"
	"github.com/podtide/podtide/internal/mutation/patch"
	"github.com/podtide/podtide/internal/text"
)

// These limits keep the annotation small.
const (
	maxRecordedFields  = 12
	maxRecordedFailure = 200
	maxRecordBytes     = 8 << 10
)

// Record is the annotation podtide.io/changes. Like podtide.io/applied, it is informational and never affects mutation.
type Record struct {
	// Set holds the fields that each policy set or, after a "-", removed. "…" stands for more.
	Set map[string][]string `json:"set"`
	// Failed says why each policy that failed was skipped.
	Failed map[string]string `json:"failed,omitempty"`
}

// ParseRecord returns an empty Record for an annotation that is absent or malformed.
func ParseRecord(annotation string) Record {
	var record Record
	if annotation == "" || json.Unmarshal([]byte(annotation), &record) != nil || record.Set == nil {
		return Record{Set: map[string][]string{}}
	}
	return record
}

// record writes Podtide's annotations, adding to those from an earlier invocation. With no revision, as for files,
// it writes only podtide.io/applied: a revision in a pod template would cause a rollout each time it changed.
func (r *Result) record(target target, object map[string]any, applied []proposal, revision string) patch.Result {
	if target.kind == kinds.EphemeralContainers {
		return patch.Result{Object: object} // The API server would discard the annotations.
	}
	earlier := fields(object, "metadata", "annotations")
	names := slices.Concat(r.Applied, splitNames(stringAt(earlier, v1alpha1.AnnotationApplied)))
	slices.Sort(names)
	annotations := map[string]any{v1alpha1.AnnotationApplied: strings.Join(slices.Compact(names), ",")}
	if revision != "" {
		annotations[v1alpha1.AnnotationRevision] = revision
		encoded, _ := json.Marshal(r.addTo(ParseRecord(stringAt(earlier, v1alpha1.AnnotationChanges)))) // Strings always encode.
		if len(encoded) <= maxRecordBytes {
			annotations[v1alpha1.AnnotationChanges] = string(encoded)
		}
	}
	// Otherwise each new revision would show in a GitOps tool's diff of every object.
	if target.onlyRestores(applied) {
		for name := range annotations {
			annotations[name] = lookup(target.stored, "metadata", "annotations", name)
		}
	}
	recorded := target.Schema.Merge(object, []patch.Fragment{{Strength: patch.Override, Object: nest(annotations, "metadata", "annotations")}})
	// Leave the annotations out rather than have the API server reject the object.
	if annotationBytes(recorded.Object) > apivalidation.TotalAnnotationSizeLimitB {
		return patch.Result{Object: object}
	}
	return recorded
}

func annotationBytes(object map[string]any) (size int) {
	for key, value := range fields(object, "metadata", "annotations") {
		size += len(key) + len(stringAt(value))
	}
	return size
}

func (r *Result) addTo(record Record) Record {
	for _, change := range r.Changes {
		field, listed := change.Field, record.Set[change.Policy]
		if len(listed) >= maxRecordedFields {
			field = "…"
		} else if change.Removed {
			field = "-" + field
		}
		if !slices.Contains(listed, field) {
			record.Set[change.Policy] = append(listed, field)
		}
	}
	record.Failed = map[string]string{}
	for i, policy := range r.Failed {
		record.Failed[policy] = text.Truncate(r.Failures[i], maxRecordedFailure)
	}
	return record
}
