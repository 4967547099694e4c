package e2e

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/sandbox/programs"
	_ "github.com/podtide/podtide/internal/serve" // It links in every component's metrics.
)

const alertCases = "testdata/alerts_test.yaml"

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// registeredMetrics returns each of Podtide's metrics with its labels, whether or not it has a series yet.
func registeredMetrics(t *testing.T) map[string][]string {
	registry, describes := metrics.Registry.(prometheus.Collector)
	if !describes {
		t.Fatal("the registry can't list its metrics")
	}
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		registry.Describe(descs)
	}()
	registered := map[string][]string{}
	for desc := range descs {
		if parts := regexp.MustCompile(`fqName: "(podtide_\w+)".*variableLabels: {(.*)}}$`).FindStringSubmatch(desc.String()); parts != nil {
			registered[parts[1]] = regexp.MustCompile(`\w+`).FindAllString(parts[2], -1)
		}
	}
	return registered
}

func TestTheManualListsEveryMetricAndLabel(t *testing.T) {
	t.Parallel()
	documented := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(podtide_\\w+)` \\|([^|]*)\\|").FindAllStringSubmatch(textOf(t, "../../docs/reference/metrics.md"), -1) {
		documented[row[1]] = regexp.MustCompile(`\w+`).FindAllString(row[2], -1)
	}
	if err := same(registeredMetrics(t), documented); err != nil || len(documented) == 0 {
		t.Errorf("docs/reference/metrics.md differs from what is registered: %v", err)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool, err := programs.FindTool(t.Context(), programs.Promtool, os.Stderr)
	must(t, err)
	if output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", alertCases).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}

func TestEachAlertHasCasesAndARunbookAndReadsRealMetrics(t *testing.T) {
	t.Parallel()
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Runbook string }
			}
		}
	}
	var cases struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Expected  []any `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	must(t, errors.Join(yaml.Unmarshal([]byte(textOf(t, alertsFile)), &file), yaml.Unmarshal([]byte(textOf(t, alertCases)), &cases)))
	fires, isQuiet := map[string]bool{}, map[string]bool{}
	for _, test := range cases.Tests {
		for _, check := range test.Checks {
			fires[check.Alertname] = fires[check.Alertname] || len(check.Expected) > 0
			isQuiet[check.Alertname] = isQuiet[check.Alertname] || len(check.Expected) == 0
		}
	}
	manual, registered := textOf(t, "../../docs/operations.md"), registeredMetrics(t)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if !fires[rule.Alert] || !isQuiet[rule.Alert] {
				t.Errorf("%s needs a case in which it fires and one in which it doesn't", rule.Alert)
			}
			if rule.Annotations.Runbook != "docs/operations.md#"+strings.ToLower(rule.Alert) || !strings.Contains(manual, "\n### "+rule.Alert+"\n") {
				t.Errorf("%s must point to a section of its own in docs/operations.md", rule.Alert)
			}
			for _, selector := range regexp.MustCompile(`(podtide_\w+)({[^}]*})?`).FindAllStringSubmatch(rule.Expr, -1) {
				labels, exists := registered[strings.TrimSuffix(selector[1], "_bucket")]
				for _, matcher := range regexp.MustCompile(`(\w+)[=!]`).FindAllStringSubmatch(selector[2], -1) {
					exists = exists && slices.Contains(labels, matcher[1])
				}
				if !exists {
					t.Errorf("%s reads %s, which no process exports", rule.Alert, selector[0])
				}
			}
		}
	}
}
