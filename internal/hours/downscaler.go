package hours

import "github.com/podtide/podtide/internal/hours/downscalers"

// readDownscalerState reads what a downscaler saved of a kind that is only on or off, where that is no count.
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

// removeDownscalerState removes what a downscaler saved, in the write that wakes the workload or saves its count anew.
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
