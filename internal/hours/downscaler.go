package hours

import "github.com/podtide/podtide/internal/hours/downscalers"

// readDownscalerState reads what a downscaler saved for an on/off kind, where the saved value is not a replica count.
func (r *sleepState) readDownscalerState(w Workload) {
	switch annotations := w.Object.GetAnnotations(); w.Kind {
	case CronJobs:
		if suspended, valid := downscalers.WasSuspended(annotations); valid {
			r.replicas, r.invalid = oneIf(!suspended), false
		}
	case ScaledObjects:
		manager, _ := w.replicasManager()
		pausedAt, valid := downscalers.WasPausedAt(annotations, manager)
		r.replicas, r.invalid, r.pausedAt = oneIf(pausedAt == ""), !valid, pausedAt
	}
}

// removeDownscalerState removes a downscaler's annotations, in the write that wakes the workload or saves its count in Podtide's.
func (s *evaluation) removeDownscalerState() {
	if !s.saved.found || s.saved.annotation != downscalers.OriginalReplicas {
		return
	}
	s.setAnnotation(downscalers.OriginalReplicas, "")
	s.setAnnotation(downscalers.OriginalPause, "")
	if s.saved.pausedAt != "" && s.Workload.Replicas == 0 {
		s.setAnnotation(kedaPausedReplicas, s.saved.pausedAt)
	}
}
