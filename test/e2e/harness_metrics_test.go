package e2e

import (
	"testing"

	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scraper"
)

// metric scrapes one of Podtide's processes, and returns the sum of the matching series.
func (c *cluster) metric(process, name string, labels ...string) float64 {
	c.t.Helper()
	return scrape(c.t, c.Process(process)).Sum(name, labels...)
}

func scrape(t testing.TB, process *sandbox.Process) scraper.Metrics {
	t.Helper()
	metrics, err := scraper.Scrape(t.Context(), process.MetricsURL())
	must(t, err)
	return metrics
}
