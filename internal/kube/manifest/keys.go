package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/text"
)

// The labels and annotations under podtide.io/. A test compares them with the API package.
var (
	podtideLabels = []string{
		v1alpha1.LabelInject, v1alpha1.LabelALBGroup, v1alpha1.LabelGlobalEnv, v1alpha1.LabelMirror, v1alpha1.LabelSchedule,
		v1alpha1.LabelSleepRecord, v1alpha1.LabelStopWhenAsleep, v1alpha1.LabelNodeGroup, v1alpha1.LabelSimulatedGroup, v1alpha1.LabelCapacityType,
	}
	podtideAnnotations = []string{
		v1alpha1.AnnotationSkip, v1alpha1.AnnotationApplied, v1alpha1.AnnotationRevision, v1alpha1.AnnotationChanges,
		v1alpha1.AnnotationALBCertificate, v1alpha1.AnnotationWaitFor, v1alpha1.AnnotationWaitTimeout, v1alpha1.AnnotationMirrorOf,
		v1alpha1.AnnotationAwakeUntil, v1alpha1.AnnotationAsleepUntil, v1alpha1.AnnotationReplicasBeforeSleep,
		v1alpha1.AnnotationReplicasBeforePause, v1alpha1.AnnotationSleptAt, v1alpha1.AnnotationSleptTo, v1alpha1.AnnotationSleptOnRequest,
		v1alpha1.AnnotationLastRun, v1alpha1.AnnotationByHandUntil, v1alpha1.AnnotationUndone, v1alpha1.AnnotationCaughtUpTo,
		v1alpha1.AnnotationSleptIdle, v1alpha1.AnnotationIdleSleepAt, v1alpha1.AnnotationValueBeforeSleep, v1alpha1.AnnotationResponder, v1alpha1.AnnotationResponderState,
		v1alpha1.AnnotationAsleepReplicas, v1alpha1.AnnotationWakeOrder, v1alpha1.AnnotationRestartCron,
		v1alpha1.AnnotationGang, v1alpha1.AnnotationGangSize, v1alpha1.AnnotationSingleZone, v1alpha1.AnnotationHeldFor,
		v1alpha1.AnnotationDoNotDisrupt, v1alpha1.AnnotationUnneededSince, v1alpha1.AnnotationDrainingSince, v1alpha1.AnnotationMarkedFor,
		v1alpha1.AnnotationMovingPods, v1alpha1.AnnotationKeptUntil, v1alpha1.AnnotationMovedFrom, v1alpha1.AnnotationRetriedAt, v1alpha1.AnnotationProviderID,
		v1alpha1.AnnotationLaunchedIn, v1alpha1.AnnotationWrittenAt, v1alpha1.AnnotationCordoned, v1alpha1.AnnotationLaunchedFrom, v1alpha1.AnnotationRetryRollout,
	}
	podtideKeys = slices.Concat(podtideLabels, podtideAnnotations)
)

// checkPodtideKeys warns of a label or annotation that was meant for Podtide and has no effect. It looks in templates too.
func (w *warningSet) checkPodtideKeys(doc Document) {
	// Walking fields is slow, and most of a Node is its status.
	var parts map[string]json.RawMessage
	if !namesPodtide(doc.JSON) || json.Unmarshal(doc.JSON, &parts) != nil {
		return
	}
	maps.DeleteFunc(parts, func(_ string, part json.RawMessage) bool { return !namesPodtide(part) })
	relevant, _ := json.Marshal(parts)
	for field := range fieldsOf(relevant, nil) {
		prefix, _, _ := strings.Cut(strings.ToLower(field.name), "/")
		section := field.parent.name
		if !strings.HasPrefix(prefix, "podtide") || section != "labels" && section != "annotations" || field.parent.parent.name != "metadata" {
			continue
		}
		switch nearest := text.Nearest(field.name, podtideKeys); {
		case section == "labels" && slices.Contains(podtideAnnotations, field.name):
			w.addField(doc, field.path, "Podtide reads this as an annotation, not a label; move it to annotations")
		case section == "annotations" && slices.Contains(podtideLabels, field.name):
			w.addField(doc, field.path, "Podtide reads this as a label, not an annotation; move it to labels")
		case nearest != field.name && (nearest != "" || prefix == v1alpha1.GroupVersion.Group):
			w.addField(doc, field.path, "Podtide has no such "+strings.TrimSuffix(section, "s")+"; "+didYouMean(nearest, "check its spelling"))
		}
	}
}

func namesPodtide(data []byte) bool { return bytes.Contains(bytes.ToLower(data), []byte("podtide")) }
