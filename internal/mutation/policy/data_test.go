package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/mutation/policy"
)

func directoryWithData(data, rego string) policy.Files {
	return policy.Files{Root: "mine", Content: map[string][]byte{
		"data.yaml": []byte(data), "batch.rego": []byte("package podtide.policies.batch\n" + rego),
	}}
}

func TestMisspeltKeysInDataGetAWarning(t *testing.T) {
	for name, test := range map[string]struct{ data, rego, want string }{
		"settings":                  {"# ours\nsetings: {}", "", "mine/data.yaml:2: no policy reads setings; did you mean settings?"},
		"a policy's name":           {"settings:\n  gpus: {}", "", "mine/data.yaml:2: no policy reads settings.gpus; did you mean gpu?"},
		"required":                  {"settings:\n  batch:\n    require: true", "", "mine/data.yaml:3: no policy reads settings.batch.require; did you mean required?"},
		"a key that a policy reads": {"setting: a", "warn contains data.setting", ""},
		"other data":                {"teams: [a]\nsettings: {batch: {required: true}}", "", ""},
	} {
		if got := strings.Join(directoryWithData(test.data, test.rego).Warnings(), "\n"); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDataThatWouldTakeHoursIsRefused(t *testing.T) {
	merges := "a0: &a0 {k: v}\n"
	for i := 1; i <= 30; i++ {
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i, i-1)
	}
	for data, want := range map[string]string{
		merges: "aliases expand to more than",
		"settings: {wait: {resources: {limits: {cpu: '1e-999999999'}}}}": `settings.wait.resources: limits.cpu: "1e-999999999" is out of range`,
	} {
		if _, err := policy.Compile(directoryWithData(data, "")); err == nil || !strings.HasPrefix(err.Error(), "mine/data.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
