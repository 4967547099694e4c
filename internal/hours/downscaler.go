package hours

import "github.com/podtide/podtide/internal/hours/downscalers"

// readDownscalers reads what a downscaler saved of a kind that is only on or off, where that is no count.
func (r *record) readDownscalers(w Workload) {
	switch annotations := w.Object.GetAnnotations(); w.Kind {
	case CronJobs:
		if suspended, valid := downscalers.WasSuspended(annotations); valid {
			r.saved, r.garbled = oneIf(!suspended), false
		}
	case ScaledObjects:
		manager, _ := w.writer()
		pausedAt, valid := downscalers.WasPausedAt(annotations, manager)
		r.saved, r.garbled, r.pausedAt = oneIf(pausedAt == ""), !valid, pausedAt
	}
}

// takeOverFromDownscaler removes what a downscaler saved, in the write that wakes the workload or saves its count anew.
func (s *situation) takeOverFromDownscaler() {
	if !s.record.found || s.record.from != downscalers.OriginalReplicas {
		return
	}
	s.write(downscalers.OriginalReplicas, "")
	s.write(downscalers.OriginalPause, "")
	if s.record.pausedAt != "" && s.Workload.Replicas == 0 {
		s.write(kedaPausedReplicas, s.record.pausedAt)
	}
}
