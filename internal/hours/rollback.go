package hours

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
)

// `kubectl rollout undo` replaces a Deployment's annotations with those of an old revision, but keeps its replica count and labels.
// So every write backs up the sleep state in a label, as SAVED-REPLICAS_ASLEEP-REPLICAS_UNIX-TIME.

const onRequestSuffix = "_r"

// backupLabel returns the label's value for a workload with these annotations, or "" if it needs no backup.
func (k *Kind) backupLabel(annotations map[string]string) string {
	r := readSleepState(annotations)
	sleptAt, dated := ParseTime(annotations[v1alpha1.AnnotationSleptAt])
	if k != Deployments || !r.found || r.invalid || !dated {
		return ""
	}
	return fmt.Sprintf("%d_%d_%d%s", r.replicas, r.sleptTo, sleptAt.Unix(), textIf(r.onRequest, onRequestSuffix))
}

func (k *Kind) setBackupLabel(object Object) {
	if k == Deployments {
		backup := k.backupLabel(object.GetAnnotations())
		object.SetLabels(withChanges(object.GetLabels(), map[string]string{v1alpha1.LabelSleepRecord: backup}))
	}
}

// annotationsFromBackup returns the annotations that restore the sleep state, or nil if no rollback has replaced it.
func (w Workload) annotationsFromBackup() map[string]string {
	text, onRequest := strings.CutSuffix(w.Object.GetLabels()[v1alpha1.LabelSleepRecord], onRequestSuffix)
	parts := strings.Split(text, "_")
	if w.Kind != Deployments || len(parts) != 3 {
		return nil
	}
	saved, hasCount := parseCount(parts[0])
	sleptTo, hasFloor := parseCount(parts[1])
	seconds, err := strconv.ParseUint(parts[2], 10, 37)
	// Only a different time shows a rollback. A user who edits or removes the saved count leaves the time alone.
	sleptAt, _ := ParseTime(w.Object.GetAnnotations()[v1alpha1.AnnotationSleptAt])
	if !hasCount || !hasFloor || err != nil || sleptAt.Unix() == int64(seconds) {
		return nil
	}
	return map[string]string{
		v1alpha1.AnnotationReplicasBeforeSleep: formatCount(saved),
		v1alpha1.AnnotationSleptTo:             textIf(sleptTo > 0, formatCount(sleptTo)),
		v1alpha1.AnnotationSleptAt:             timestamp(time.Unix(int64(seconds), 0)),
		v1alpha1.AnnotationSleptOnRequest:      textIf(onRequest, "true"),
		v1alpha1.AnnotationByHandUntil:         "",
		v1alpha1.AnnotationUndone:              "",
		v1alpha1.AnnotationSleptIdle:           "",
	}
}

// hasStaleSleepState reports whether a rollback copied an earlier night's sleep state to a Deployment that was awake.
func (w Workload) hasStaleSleepState() bool {
	return w.Object.GetLabels()[v1alpha1.LabelSleepRecord] == "" && w.Kind.backupLabel(w.Object.GetAnnotations()) != ""
}

// decideWithBackup restores the sleep state if a rollback replaced it, decides, and adds the restored annotations to the write.
func (w Workload) decideWithBackup(decide func(Workload) Decision) Decision {
	restored := w.annotationsFromBackup()
	var d Decision
	if restored == nil {
		d = decide(w)
	} else {
		d = decide(w.Kind.Read(w.Apply(Decision{Action: ActionAnnotate, Annotations: restored})))
		maps.Copy(restored, d.Annotations)
		d.Annotations = restored
	}
	label := w.Object.GetLabels()[v1alpha1.LabelSleepRecord]
	if d.Action == ActionNone && w.Kind == Deployments && label != "" && label != w.Kind.backupLabel(w.Object.GetAnnotations()) {
		d.Action = ActionAnnotate
	}
	return d
}
