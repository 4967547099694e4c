package workload

import "github.com/podtide/podtide/internal/compat"

// readDownscalers reads what a downscaler saved of a kind that is only on or off, where that is no count.
func (r *record) readDownscalers(w Workload) {
	switch annotations := w.Object.GetAnnotations(); w.Kind {
	case CronJobs:
		if suspended, valid := compat.WasSuspended(annotations); valid {
			r.saved, r.garbled = oneIf(!suspended), false
		}
	case ScaledObjects:
		manager, _ := w.writer()
		pausedAt, valid := compat.WasPausedAt(annotations, manager)
		r.saved, r.garbled, r.pausedAt = oneIf(pausedAt == ""), !valid, pausedAt
	}
}

// takeOverFromDownscaler removes what a downscaler saved, in the write that wakes the workload or saves its count anew.
func (s *situation) takeOverFromDownscaler() {
	if !s.record.found || s.record.from != compat.OriginalReplicas {
		return
	}
	s.write(compat.OriginalReplicas, "")
	s.write(compat.OriginalPause, "")
	if s.record.pausedAt != "" && s.Workload.Replicas == 0 {
		s.write(kedaPausedReplicas, s.record.pausedAt)
	}
}
