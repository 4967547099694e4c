package hours

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/internal/hours"
)

var (
	workloadsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "podtide_hours_workloads",
		Help: "Workloads that have a schedule label or an override, by state.",
	}, []string{"kind", "state"})

	warningsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "podtide_hours_warnings",
		Help: "Current problems that keep workloads from following their working hours.",
	}, []string{"kind", "code"})

	actionsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "podtide_hours_actions_total",
		Help: "Writes to workloads: sleep, wake, keep, restart and note.",
	}, []string{"kind", "action"})
)

// addToGauges adds a decision to the gauges, or subtracts it if sign is -1.
func addToGauges(kind *hours.Kind, decision hours.Decision, sign float64) {
	if decision.State != "" && decision.Reason.Code != hours.CodeNoSchedule {
		workloadsGauge.WithLabelValues(kind.Kind, string(decision.State)).Add(sign)
	}
	for _, warning := range decision.Warnings {
		warningsGauge.WithLabelValues(kind.Kind, string(warning.Code)).Add(sign)
	}
}
