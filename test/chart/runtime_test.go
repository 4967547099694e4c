package chart

import (
	"strings"
	"testing"
)

func envOf(t *testing.T, m manifests, component string) string {
	t.Helper()
	var variables []string
	for _, variable := range podOf(t, m, component).Spec.Containers[0].Env {
		variables = append(variables, variable.Name+"="+variable.Value)
	}
	return strings.Join(variables, " ")
}

func TestTheGarbageCollectorsSettingsFollowTheValues(t *testing.T) {
	for _, test := range []struct{ name, component, values, want string }{
		{"the webhook reserves memory for the policy tests", "webhook", `{}`, "GOGC=400 GOMEMLIMIT=649MiB"},
		{"the controllers reserve a tenth", "controllers", `{}`, "GOGC=25 GOMEMLIMIT=1843MiB"},
		{"the stock scheduler keeps Go's defaults", "scheduler", `{}`, ""},
		{"a small limit leaves the webhook half", "webhook", `{"resources": {"limits": {"memory": "256Mi"}}}`, "GOGC=400 GOMEMLIMIT=128MiB"},
		{"a fraction", "controllers", `{"resources": {"limits": {"memory": "1.5Gi"}}}`, "GOGC=25 GOMEMLIMIT=1382MiB"},
		{"a decimal suffix", "controllers", `{"resources": {"limits": {"memory": "2G"}}}`, "GOGC=25 GOMEMLIMIT=1716MiB"},
		{"an exponent", "controllers", `{"resources": {"limits": {"memory": "2E9"}}}`, "GOGC=25 GOMEMLIMIT=1716MiB"},
		{"a plain number", "controllers", `{"resources": {"limits": {"memory": 2000000000}}}`, "GOGC=25 GOMEMLIMIT=1716MiB"},
		{"zero is no limit", "webhook", `{"resources": {"limits": {"memory": "0"}}}`, "GOGC=400"},
		{"no memory limit", "webhook", `{"resources": {"limits": {"memory": null, "cpu": 1}}}`, "GOGC=400"},
		{"no limits", "webhook", `{"resources": {"limits": null}}`, "GOGC=400"},
		{"no resources", "controllers", `{"resources": null}`, "GOGC=25"},
		{"the user's GOGC wins", "webhook", `{"env": [{"name": "GOGC", "value": "100"}]}`, "GOMEMLIMIT=649MiB GOGC=100"},
		{"both of the user's win", "controllers", `{"env": [{"name": "GOMEMLIMIT", "value": "1GiB"}, {"name": "GOGC", "value": "off"}]}`, "GOMEMLIMIT=1GiB GOGC=off"},
	} {
		t.Run(test.name, func(t *testing.T) {
			expect(t, "the variables", test.want, envOf(t, render(t, "--set-json="+test.component+"="+test.values), test.component))
		})
	}
}
