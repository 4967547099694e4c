package revision

import (
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/internal/metrics"
)

// Each of the first two has at most one series.
var (
	servingInfo = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "podtide_policy_revision_info",
		Help: "The revision of the policies that this replica serves.",
	}, []string{"revision"})
	refusedInfo = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "podtide_policy_revision_refused",
		Help: "1 while the source's newest revision is refused, with the file:line of its first error.",
	}, []string{"revision", "position"})
	polls = promauto.With(ctrlmetrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "podtide_policy_polls_total",
		Help: "Polls of the policy source, by result: current, refused or failed.",
	}, []string{"result"})
	lastCurrent = metrics.NewGauge("podtide_policy_current_timestamp_seconds", "When this replica last found that it serves the source's newest revision.")

	leadingPosition = regexp.MustCompile(`^[^\n]+?:\d+`)
	observed        Status
)

// observe is not safe for concurrent use. A process has only one Poller.
func observe(status Status) {
	if status != observed {
		observed = status
		servingInfo.Reset()
		refusedInfo.Reset()
		if status.Revision != "" {
			servingInfo.WithLabelValues(status.Revision).Set(1)
		}
		if status.Refused != "" {
			refusedInfo.WithLabelValues(status.Refused, leadingPosition.FindString(status.Problem)).Set(1)
		}
	}
	switch {
	case status.Refused != "":
		polls.WithLabelValues("refused").Inc()
	case status.Problem != "":
		polls.WithLabelValues("failed").Inc()
	default:
		polls.WithLabelValues("current").Inc()
		lastCurrent.Set(float64(time.Now().Unix()))
	}
}
