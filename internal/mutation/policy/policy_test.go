package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/podtide/podtide/internal/mutation/policy"
)

type files map[string]string

func (f files) load() (*policy.Set, error) {
	directory := fstest.MapFS{}
	for name, content := range f {
		directory[name] = &fstest.MapFile{Data: []byte(content)}
	}
	read, err := policy.ReadFS(directory, "mine")
	if err != nil {
		return nil, err
	}
	return policy.Compile(read)
}

func (f files) policy(t *testing.T, name string) *policy.Policy {
	t.Helper()
	set, err := f.load()
	if err != nil {
		t.Fatal(err)
	}
	i := slices.Index(set.Names(), name)
	if i < 0 {
		t.Fatalf("no policy %s among %v", name, set.Names())
	}
	return set.Policies[i]
}

const header = "package podtide.policies.p\n\n"

func inUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func inTier(tier string) policy.Input {
	return policy.NewInput(map[string]any{"namespace": map[string]any{"labels": map[string]any{"tier": tier}}})
}

func TestEvaluate(t *testing.T) {
	for _, test := range []struct {
		name, policy string
		files        files
		want         policy.Decision
	}{
		{"each rule is read", "p", files{"deep/p.rego": header + `
defaults contains {"a": 1}
overrides contains {"b": null}
warn contains "z"
warn contains "a"
deny contains input.namespace.labels.tier`},
			policy.Decision{
				Defaults: []map[string]any{{"a": json.Number("1")}}, Overrides: []map[string]any{{"b": nil}},
				Warnings: []string{"a", "z"}, Denials: []string{"web"},
			}},
		{"a package replaces the built-in of its name", "gpu", files{"any.rego": "package podtide.policies.gpu\nwarn contains `mine`"},
			policy.Decision{Warnings: []string{"mine"}}},
		{"numbers are spelt as JSON demands", "p", files{"p.rego": header + `defaults contains {"a": .5, "b": [to_number("007"), to_number("+1"), 1.50]}`},
			policy.Decision{Defaults: []map[string]any{{"a": json.Number("0.5"), "b": []any{json.Number("7"), json.Number("1"), json.Number("1.50")}}}}},
		{"an empty package does nothing", "gpu", files{"off.rego": "package podtide.policies.gpu"}, policy.Decision{}},
		{"settings merge key by key, and lists are replaced", "p", files{
			"data.yaml": "settings:\n  gpu:\n  env: {excludeContainers: [x]}\n  wait: {resources: {limits: {cpu: 1}}}\n  p: {day: 2027-01-01}",
			"p.rego": header + `s := data.settings
warn contains json.marshal([s.wait.resources.limits, s.env.excludeContainers, s.gpu.tolerations[0].key, s.p.day])`,
		}, policy.Decision{Warnings: []string{`[{"cpu":1,"memory":"32Mi"},["x"],"sku","2027-01-01"]`}}},
		{"a BOM, CRLF, empty documents, tests and hidden files are no trouble", "p", files{
			"data.yaml":   "\ufeff---\r\n---\r\nsettings: {p: {word: hi}}\r\n---\r\n",
			"p.rego":      "\ufeffpackage podtide.policies.p\r\nwarn contains data.settings.p.word\r\n",
			"p_test.rego": "broken", ".git/x.rego": "broken",
		}, policy.Decision{Warnings: []string{"hi"}}},
		{"nor is UTF-16, as PowerShell writes it", "p", files{
			"data.yaml": inUTF16("settings: {p: {word: hé}}\r\n"),
			"p.rego":    inUTF16(header + "warn contains data.settings.p.word\r\n"),
		}, policy.Decision{Warnings: []string{"hé"}}},
		{"data is YAML 1.2, whose own keys beat merged ones", "p", files{
			"data.yaml": "x: &x {a: 1, b: 1}\nz: &z {b: 2, c: 2}\nv: {a: no, <<: [*x, *z], 7: [1.50, ~, 0x10]}\n---\n{\"v\": {\"d\": \"\\ud83c\\udf0a\"}}",
			"p.rego":    header + "warn contains json.marshal(data.v)",
		}, policy.Decision{Warnings: []string{`{"7":[1.5,null,16],"a":"no","b":1,"c":2,"d":"🌊"}`}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := test.files.policy(t, test.policy).Evaluate(t.Context(), inTier("web"))
			if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
				t.Errorf("error %v (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestAFailingPolicyGivesAnError(t *testing.T) {
	for rules, want := range map[string]string{
		"defaults contains 1": "defaults contains 1, which is not an object",
		"warn contains {}":    "warn contains {}, which is not a string",
		"x := v if some v in [1, 2]\nwarn contains `a` if x":                                                         "mine/p.rego:3: eval_conflict_error",
		"n := numbers.range(1, 9999)\nwarn contains `a` if { some a in n; some b in n; some c in n; a + b + c < 0 }": "stopped at its deadline",
	} {
		_, err := files{"p.rego": header + rules}.policy(t, "p").Evaluate(t.Context(), inTier("web"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", rules, err, want)
		}
	}
}

func TestAPanicInOPAIsThePolicysError(t *testing.T) {
	unconvertible := policy.NewInput(map[string]any{"object": make(chan int)})
	_, err := files{"p.rego": header + "warn contains `w` if input.object"}.policy(t, "p").Evaluate(t.Context(), unconvertible)
	if err == nil || !strings.Contains(err.Error(), "panicked") {
		t.Errorf("got %v", err)
	}
}

func TestGuardsRuleOutOnlyPoliciesThatCannotMatch(t *testing.T) {
	for condition, matchesWeb := range map[string]bool{
		`input.namespace.labels.tier == "batch"`:              false,
		`input.namespace.labels.absent == "x"`:                false,
		`input.namespace.labels.tier == "web"`:                true,
		`input.namespace.labels.tier != "batch"`:              true,
		`not input.namespace.labels.absent`:                   true,
		`data.settings.scheduler.name == "podtide-scheduler"`: true,
		`input.namespace.labels.tier in data.tiers`:           true,
		`input.absent == 1 with input.absent as 1`:            true,
	} {
		p := files{"data.yaml": "tiers: [web]", "p.rego": header + "warn contains `w` if " + condition}.policy(t, "p")
		decision, err := p.Evaluate(t.Context(), inTier("web"))
		if err != nil || p.MayMatch(inTier("web")) != matchesWeb || (len(decision.Warnings) > 0) != matchesWeb {
			t.Errorf("%s: MayMatch is %t, and evaluating gives %v, %v", condition, p.MayMatch(inTier("web")), decision, err)
		}
	}
}

func TestLoadNamesTheFileTheLineAndTheFix(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{"p.rego", header + "warn contains }", "mine/p.rego:3: "},
		{"p.rego", "", "mine/p.rego:1: empty module"},
		{"p.rego", header + "deny[msg] { msg := `no` }", "convert it with: opa fmt --write --v0-v1 mine/p.rego"},
		{"p.rego", header + "defaults := {}", "mine/p.rego:3: defaults must be a set"},
		{"p.rego", "package podtide.policy.p\nwarn contains `w`", "mine/p.rego:1: package podtide.policy.p has a warn rule that is never read"},
		{"p.rego", header + "x := http.send({})", "mine/p.rego:3: http.send is not allowed"},
		{"p.rego", header + "x := time.now_ns()", "mine/p.rego:3: time.now_ns is not allowed"},
		{"p.rego", header + "x := opa.runtime()", "mine/p.rego:3: opa.runtime is not allowed"},
		{"p.rego", header + "x := net.lookup_ip_addr(``)", "mine/p.rego:3: net.lookup_ip_addr is not allowed"},
		{"p.rego", header + "x := json.match_schema({}, {})", "mine/p.rego:3: json.match_schema is not allowed"},
		{"data.yaml", "settings:\n  gpu: {}\n\tzone: {}", "mine/data.yaml:3: "},
		{"data.yaml", "settings:\n  gpu: {}\n  gpu: {}", `mine/data.yaml:3: "gpu" is given twice`},
		{"data.yaml", "x: &x {toleration: []}\nsettings:\n  gpu: {<<: *x}", "mine/data.yaml:1: there is no setting gpu.toleration"},
		{"data.yaml", "a: 1\n---\nSettings: {}", "mine/data.yaml:3: keys are case-sensitive"},
		{"data.yaml", "a: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "mine/data.yaml:2: aliases expand to more than"},
		{"data.yaml", "a: &a [*a]", "mine/data.yaml:1: *a is inside the value that it names"},
		{"data.yaml", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "mine/data.yaml:1: the object is nested more than 200 deep"},
		{"data.json", strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "mine/data.json:1: the object is nested more than 200 deep"},
		{"data.json", strings.Repeat(`{"a":`, 20_000), "mine/data.json:1: the object is nested more than 200 deep"},
		{"data.yaml", "settings:\n  scheduler:\n    name:", "mine/data.yaml:3: settings.scheduler.name must name a scheduler"},
		{"team/data.yaml", "settings: {}", "mine/team/data.yaml:1: data is read only from mine/data.yaml"},
		{"Data.yaml", "settings: {}", "mine/Data.yaml:1: data is read only from mine/data.yaml"},
		{"p.rego", header + "# caf\xe9", "mine/p.rego:3: byte 0xE9 is not UTF-8"},
		{"data.yaml", "- a", "mine/data.yaml:1: the file must be a mapping"},
		{"data.yaml", "gpu: {tolerations: []}", "mine/data.yaml:1: gpu is a policy; put its settings under `settings:`"},
		{"data.yaml", "settings:\n  gpu: {required: 'true'}", "mine/data.yaml:2: settings.gpu.required must be true or false"},
		{"data.yaml", "settings:\n  scheduler: {lease: a/b}", "mine/data.yaml:2: settings.scheduler.lease must name a Lease"},
	} {
		if _, err := (files{test.file: test.content}).load(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80q: got %v, want %s", test.content, err, test.want)
		}
	}
}

func TestMalformedMetadataIsRefusedOnlyIfItDeclaresKinds(t *testing.T) {
	for metadata, refused := range map[string]bool{"custom:\n#   kinds: [Service": true, "title: [custom kinds": false} {
		if _, err := (files{"p.rego": "# METADATA\n# " + metadata + "\n" + header}).load(); (err != nil) != refused {
			t.Errorf("%q: got the error %v", metadata, err)
		}
	}
}

func TestAMountedConfigMapIsReadOnce(t *testing.T) {
	directory := t.TempDir()
	// Read twice, the default would be a compile error.
	for _, err := range []error{
		os.Mkdir(filepath.Join(directory, "..2027"), 0o700),
		os.WriteFile(filepath.Join(directory, "..2027", "p.rego"), []byte(header+"default x := 1"), 0o600),
		os.Symlink("..2027", filepath.Join(directory, "..data")),
		os.Symlink("..data/p.rego", filepath.Join(directory, "p.rego")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	read, err := policy.ReadDirectory(directory)
	if err != nil {
		t.Fatal(err)
	}
	set, err := policy.Compile(read)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"alb", "env", "gpu", "p", "scheduler", "wait", "zone"}, set.Names()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheInstallsSettingsAreReadAsDataIs(t *testing.T) {
	name := filepath.Join(t.TempDir(), "settings.yaml")
	lease := func(content string) (string, error) {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		installed, err := policy.ReadSettings(name)
		if err != nil {
			return "", err
		}
		set, err := policy.Compile(policy.Files{Installed: installed})
		if err != nil {
			return "", err
		}
		return set.SchedulerLease(), nil
	}
	if got, err := lease(inUTF16("---\r\n# ours\r\nx: &x {lease: mine}\r\nsettings: {scheduler: {<<: *x}}\r\n")); got != "mine" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for content, want := range map[string]string{
		strings.Repeat("#", policy.MaxBytes+1): "over the limit of 4 MiB",
		"\na: &a [*a]":                         "--policy-settings:2: *a is inside",
	} {
		if _, err := lease(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARuleThatLooksForOneOfSeveralValuesFires(t *testing.T) {
	p := files{"p.rego": header + "warn contains c.name if {\nsome c in [{`name`: `app`}, {`name`: `other`}]\nc in input.containers\n}"}.policy(t, "p")
	decision, err := p.Evaluate(t.Context(), policy.NewInput(map[string]any{"containers": []any{map[string]any{"name": "app"}}}))
	if err != nil || len(decision.Warnings) != 1 {
		t.Errorf("got the warnings %q and the error %v", decision.Warnings, err)
	}
}
