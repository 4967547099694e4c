package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/podtide/podtide/internal/sandbox/programs"
)

const (
	alertsFile    = "../../charts/podtide/files/alerts.yaml"
	dashboardFile = "../../charts/podtide/files/dashboard.json"
)

// prometheusServer is a real Prometheus that has the chart's alerts.
type prometheusServer struct {
	t       *testing.T
	address string
	started time.Time
}

// startPrometheus scrapes the addresses of each job.
func startPrometheus(t *testing.T, jobs map[string][]string) *prometheusServer {
	t.Helper()
	program, err := programs.FindTool(t.Context(), programs.Prometheus, os.Stderr)
	must(t, err)
	rules, err := filepath.Abs(alertsFile)
	must(t, err)
	config := fmt.Sprintf("global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [%q]\nscrape_configs:\n", rules)
	for job, addresses := range jobs {
		config += fmt.Sprintf("  - {job_name: %s, static_configs: [{targets: ['%s']}]}\n", job, strings.Join(addresses, "', '"))
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	p := &prometheusServer{t: t, address: reservedAddress(t), started: time.Now()}
	runInBackground(t, program, "--config.file="+filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+p.address)
	return p
}

func (p *prometheusServer) get(path string, query url.Values, data any) error {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://"+p.address+"/api/v1/"+path+"?"+query.Encode(), nil)
	must(p.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply := struct {
		Error string
		Data  any
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Error != "" {
		return fmt.Errorf("%s: %w", query.Get("query"), errors.Join(err, errors.New(reply.Error)))
	}
	return nil
}

// equals fails unless the expression now has exactly one series, with that value.
func (p *prometheusServer) equals(expression string, want float64) error {
	var data struct{ Result []struct{ Value [2]any } }
	if err := p.get("query", url.Values{"query": {expression}}, &data); err != nil {
		return err
	}
	if len(data.Result) != 1 || data.Result[0].Value[1] != strconv.FormatFloat(want, 'f', -1, 64) {
		return fmt.Errorf("%s is %v, want %v", expression, data.Result, want)
	}
	return nil
}

// hasData fails unless the expression has had a value since Prometheus started, in a series with all those labels.
func (p *prometheusServer) hasData(expression string, labels ...string) error {
	var data struct {
		Result []struct {
			Metric map[string]string
			Values [][2]any
		}
	}
	span := url.Values{"query": {expression}, "start": {fmt.Sprint(p.started.Unix())}, "end": {fmt.Sprint(time.Now().Unix())}, "step": {"1"}}
	if err := p.get("query_range", span, &data); err != nil {
		return err
	}
	for _, series := range data.Result {
		named := !slices.ContainsFunc(labels, func(label string) bool { return series.Metric[label] == "" })
		if named && slices.ContainsFunc(series.Values, func(sample [2]any) bool { return sample[1] != "NaN" }) {
			return nil
		}
	}
	return fmt.Errorf("no data with the labels %q for %s", labels, expression)
}

// activeAlerts lists the pending and firing alerts. It fails if any rule can't be evaluated.
func (p *prometheusServer) activeAlerts() (names []string, err error) {
	var data struct {
		Groups []struct {
			Rules []struct{ Name, Health, LastError, State string }
		}
	}
	if err := p.get("rules", nil, &data); err != nil || len(data.Groups) == 0 {
		return nil, errors.Join(errors.New("no rules are loaded"), err)
	}
	for _, group := range data.Groups {
		for _, rule := range group.Rules {
			if rule.Health != "ok" {
				return nil, fmt.Errorf("the health of %s is %s: %s", rule.Name, rule.Health, rule.LastError)
			}
			if rule.State != "inactive" {
				names = append(names, rule.Name)
			}
		}
	}
	slices.Sort(names)
	return names, nil
}
