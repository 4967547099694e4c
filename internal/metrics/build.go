package metrics

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/internal/version"
)

func init() {
	promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "podtide_build_info", Help: "1, with the versions of Podtide and of Go.",
	}, []string{"version", "go_version"}).WithLabelValues(version.String(), runtime.Version()).Set(1)
}
