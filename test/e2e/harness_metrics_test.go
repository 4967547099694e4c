package e2e

import (
	"net/http"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/sandbox"
)

// metric scrapes one of Podtide's processes, and returns the sum of the matching series.
func (c *cluster) metric(process, name string, labels ...string) float64 {
	c.t.Helper()
	return scrape(c.t, c.Process(process)).sum(name, labels...)
}

// scraped holds a process's metrics by their names.
type scraped map[string]*dto.MetricFamily

func scrape(t testing.TB, process *sandbox.Process) scraped {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, process.MetricsURL(), nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s answered %s", request.URL, response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	must(t, err)
	return families
}

// sum adds up the series of that name which have all the labels, each written "key=value".
// A histogram gives its count. It is 0 if there is no such series.
func (s scraped) sum(name string, labels ...string) (total float64) {
	for _, series := range s[name].GetMetric() {
		var has []string
		for _, label := range series.GetLabel() {
			has = append(has, label.GetName()+"="+label.GetValue())
		}
		if sets.New(has...).HasAll(labels...) {
			total += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return total
}
