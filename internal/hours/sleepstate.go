package hours

import (
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours/downscalers"
)

// sleepState is what Podtide stores in a sleeping workload's annotations. Users can edit them, so any value may be invalid.
type sleepState struct {
	// found is true if the workload has a saved count. annotation is the key that holds it.
	found      bool
	annotation string
	// invalid is true if the saved count cannot be parsed.
	invalid bool
	// onRequest is true if only asleep-until has put it to sleep, and not its working hours.
	onRequest         bool
	replicas, sleptTo int32
	manualUntil       time.Time
	reverts           int32
	revertsSince      time.Time
	// pausedAt is the count at which a ScaledObject was already paused before a downscaler paused it, or "".
	pausedAt string
}

// sleepAnnotations are all removed on waking.
var sleepAnnotations = []string{
	v1alpha1.AnnotationReplicasBeforeSleep, v1alpha1.AnnotationSleptAt, v1alpha1.AnnotationSleptTo, v1alpha1.AnnotationSleptOnRequest,
	v1alpha1.AnnotationLastRun, v1alpha1.AnnotationByHandUntil, v1alpha1.AnnotationUndone, v1alpha1.AnnotationReplicasBeforePause,
	v1alpha1.AnnotationSleptIdle, v1alpha1.AnnotationValueBeforeSleep,
}

func (in *Input) sleepState() sleepState {
	var others []string
	if in.ScaledObject == nil {
		others = append(others, v1alpha1.AnnotationReplicasBeforePause)
	}
	if in.optedIn() {
		others = append(others, downscalers.OriginalReplicas)
	}
	r := readSleepState(in.Workload.Object.GetAnnotations(), others...)
	if r.found && r.annotation == downscalers.OriginalReplicas {
		r.readDownscalerState(in.Workload)
	}
	return r
}

// readSleepState takes the saved count from podtide.io/replicas-before-sleep, or else from the first of others that is present.
func readSleepState(annotations map[string]string, others ...string) sleepState {
	r := sleepState{annotation: v1alpha1.AnnotationReplicasBeforeSleep}
	for _, other := range others {
		if _, present := annotations[r.annotation]; !present {
			r.annotation = other
		}
	}
	text, found := annotations[r.annotation]
	saved, valid := parseCount(text)
	r.found, r.replicas, r.invalid = found, saved, found && !valid
	r.onRequest = annotations[v1alpha1.AnnotationSleptOnRequest] != ""
	r.sleptTo, _ = parseCount(annotations[v1alpha1.AnnotationSleptTo])
	r.manualUntil, _ = ParseTime(annotations[v1alpha1.AnnotationByHandUntil])
	times, since, _ := strings.Cut(annotations[v1alpha1.AnnotationUndone], " since ")
	r.reverts, _ = parseCount(times)
	r.revertsSince, _ = ParseTime(since)
	return r
}

func (r sleepState) stoppedByHours() bool { return r.found && !r.onRequest }

func parseCount(text string) (int32, bool) {
	parsed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, false
	}
	return int32(parsed), true
}

// ParseTime parses RFC 3339. It also accepts lower case, and a space for the T as `date --rfc-3339` prints.
func ParseTime(text string) (time.Time, bool) {
	if text == "" {
		return time.Time{}, false
	}
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if parsed, err := time.Parse(layout, text); err == nil && parsed.IsZero() {
			// A tool that writes the zero time means "unset", but in this package it means "indefinitely". Return a time in the past.
			return time.Unix(0, 0).UTC(), true
		} else if err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}

// Apply returns a copy of the object with the decision applied. The replica count and the saved count change together,
// so the caller must store the copy in one write.
func (w Workload) Apply(decision Decision) Object {
	changed := w.Object.DeepCopyObject().(Object)
	if decision.Action == ActionNone {
		return changed
	}
	annotate(changed, decision.Annotations)
	// After a rollback the backup label is the only copy of the sleep state. An unrelated write, such as `podtide wake`, must keep it.
	if _, rewritesState := decision.Annotations[v1alpha1.AnnotationSleptAt]; rewritesState || w.annotationsFromBackup() == nil {
		w.Kind.setBackupLabel(changed)
	}
	if decision.Replicas != w.Replicas && decision.Action != ActionAnnotate {
		w.Kind.set(changed, decision)
	}
	if decision.Action == ActionRestart {
		annotate(w.Kind.Read(changed).Template, map[string]string{"kubectl.kubernetes.io/restartedAt": timestamp(decision.At)})
	}
	return changed
}

// annotate sets annotations, and removes those whose new value is empty.
func annotate(object metav1.Object, changes map[string]string) {
	object.SetAnnotations(withChanges(object.GetAnnotations(), changes))
}

// withChanges returns a copy of labels or annotations with the changes made. An empty value removes its key.
func withChanges(current, changes map[string]string) map[string]string {
	changed := labels.Merge(current, changes)
	for key, value := range changes {
		if value == "" {
			delete(changed, key)
		}
	}
	return changed
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func formatCount(n int32) string { return strconv.Itoa(int(n)) }

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
