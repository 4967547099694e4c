package hours

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours/downscalers"
)

// sleepState is what earlier writes left in a workload's annotations. Its owner can write there too.
type sleepState struct {
	// found says that it was put to sleep and not yet woken. from is the annotation with the count.
	found      bool
	annotation string
	// invalid says that the saved count is not a count.
	invalid bool
	// onRequest says that asleep-until stopped it, and that its hours have not done so since.
	onRequest         bool
	replicas, sleptTo int32
	manualUntil       time.Time
	reverts           int32
	revertsSince      time.Time
	// pausedAt is the count at which a ScaledObject was already paused when a downscaler lowered it, or "".
	pausedAt string
}

// sleepAnnotations are all removed on waking.
var sleepAnnotations = []string{
	v1alpha1.AnnotationReplicasBeforeSleep, v1alpha1.AnnotationSleptAt, v1alpha1.AnnotationSleptTo, v1alpha1.AnnotationSleptOnRequest,
	v1alpha1.AnnotationLastRun, v1alpha1.AnnotationByHandUntil, v1alpha1.AnnotationUndone, v1alpha1.AnnotationReplicasBeforePause,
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

// readSleepState takes the count from the usual annotation, or else from the first of the others that is present.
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

// ParseTime reads RFC 3339, which allows lower case, and a space for the T as `date --rfc-3339` prints it.
func ParseTime(text string) (time.Time, bool) {
	if text == "" {
		return time.Time{}, false
	}
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700"} {
		if parsed, err := time.Parse(layout, text); err == nil && parsed.IsZero() {
			// The zero time means "for good" here, while whoever serialises an unset time means "not at all".
			return time.Unix(0, 0).UTC(), true
		} else if err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}

// Apply returns a copy of the object as the decision leaves it. The count and its record change together,
// so they must be stored in one write.
func (w Workload) Apply(decision Decision) Object {
	changed := w.Object.DeepCopyObject().(Object)
	if decision.Action == ActionNone {
		return changed
	}
	annotate(changed, decision.Annotations)
	// A write that only adds to a rolled-back workload, as `podtide wake` does, must leave it the means to be mended.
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

type annotated interface {
	GetAnnotations() map[string]string
	SetAnnotations(map[string]string)
}

// annotate sets annotations, and removes those whose new value is empty.
func annotate(object annotated, changes map[string]string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	for key, value := range changes {
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
	}
	object.SetAnnotations(annotations)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func formatCount(n int32) string { return strconv.Itoa(int(n)) }

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
