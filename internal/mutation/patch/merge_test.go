package patch_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/mutation/patch"
)

// failer is what tables and property tests have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func object(t failer, flow string) map[string]any {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(flow))
	if err != nil {
		t.Fatalf("%s: %v", flow, err)
	}
	return decode(t, encoded)
}

func decode(t failer, encoded []byte) (decoded map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatalf("%s: %v", encoded, err)
	}
	return decoded
}

func encode(t failer, value any) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return encoded
}

// merged also checks that the original is untouched, and that the API server's library gets the same object by applying the patch.
func merged(t failer, original map[string]any, fragments ...patch.Fragment) patch.Result {
	t.Helper()
	before := encode(t, original)
	result := patch.Pod().Merge(original, fragments)
	if after := encode(t, original); !bytes.Equal(before, after) {
		t.Fatalf("the original changed from %s to %s", before, after)
	}
	patch, err := jsonpatch.DecodePatch(encode(t, result.Patch))
	if err != nil {
		t.Fatalf("%v", err)
	}
	patched, err := patch.Apply(before)
	if err != nil {
		t.Fatalf("%s doesn't apply to %s: %v", encode(t, result.Patch), before, err)
	}
	if diff := cmp.Diff(decode(t, patched), result.Object); diff != "" {
		t.Fatalf("%s gives another object (-patched +merged):\n%s", encode(t, result.Patch), diff)
	}
	return result
}

func required(terms string) string {
	return `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [` + terms + `]}}}`
}

func term(requirements string) string { return `{matchExpressions: [` + requirements + `]}` }

func TestOneFragment(t *testing.T) {
	const (
		arm    = `{key: arch, operator: In, values: [arm64]}`
		amd    = `{key: arch, operator: In, values: [amd64]}`
		zoneA  = `{key: zone, operator: In, values: [a]}`
		zoneAB = `{key: zone, operator: In, values: [a, b]}`
		spot   = `{key: spot, operator: Exists}`

		unchanged = "unchanged"
	)
	const defaults, overrides = patch.Default, patch.Override
	for _, test := range []struct {
		name                 string
		strength             patch.Strength
		spec, fragment, want string
	}{
		{"a default fills a gap", defaults, `a: 1`, `priority: 5`, `a: 1, priority: 5`},
		{"a default yields to the author, even to false", defaults, `hostPID: false`, `hostPID: true`, unchanged},
		{"an author's null is a gap", defaults, `nodeSelector: null`, `nodeSelector: {a: b}`, `nodeSelector: {a: b}`},
		{"a default's null means nothing", defaults, `priority: 5`, `priority: null`, unchanged},
		{"an override wins, even with false", overrides, `hostPID: true`, `hostPID: false`, `hostPID: false`},
		{"null removes a field", overrides, `nodeSelector: {a: b, c: d}`, `nodeSelector: {a: null}`, `nodeSelector: {c: d}`},
		{"removing what is absent makes no parent", overrides, ``, `securityContext: {runAsUser: null}`, unchanged},
		{"empty maps and merged lists add nothing", defaults, ``, `nodeSelector: {}, tolerations: []`, unchanged},
		{"an empty object that means something is added", defaults, ``, `volumes: [{name: t, emptyDir: {}}]`, `volumes: [{name: t, emptyDir: {}}]`},
		{"a quantity is compared by its amount", overrides, `overhead: {cpu: "1"}`, `overhead: {cpu: 1000m}`, unchanged},
		{"unknown fields survive and merge", defaults, `later: {a: [1], b: 2}`, `later: {a: [2], c: 3}`, `later: {a: [1], b: 2, c: 3}`},
		{"containers merge by name, and new ones go last", defaults,
			`containers: [{name: a}, {name: b}]`, `containers: [{name: c}, {name: b, image: i}]`, `containers: [{name: a}, {name: b, image: i}, {name: c}]`},
		{"mounts merge by path", overrides,
			`containers: [{name: a, volumeMounts: [{name: v, mountPath: /x}]}]`,
			`containers: [{name: a, volumeMounts: [{name: v, mountPath: /z}, {mountPath: /x, readOnly: true}]}]`,
			`containers: [{name: a, volumeMounts: [{name: v, mountPath: /x, readOnly: true}, {name: v, mountPath: /z}]}]`},
		{"a port's protocol is part of its key", defaults,
			`containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}]}]`, `containers: [{name: a, ports: [{containerPort: 53}]}]`,
			`containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53}]}]`},
		{"an override replaces args as a whole", overrides, `containers: [{name: a, args: [p, q]}]`, `containers: [{name: a, args: [r]}]`, `containers: [{name: a, args: [r]}]`},
		{"a default doesn't add to args", defaults, `containers: [{name: a, args: [p]}]`, `containers: [{name: a, args: [r]}]`, unchanged},
		{"added env goes first, in order", defaults,
			`containers: [{name: a, env: [{name: LOG, value: debug}]}]`, `containers: [{name: a, env: [{name: B}, {name: LOG, value: info}, {name: A}]}]`,
			`containers: [{name: a, env: [{name: B}, {name: A}, {name: LOG, value: debug}]}]`},
		{"a variable that the author left empty stays empty", defaults,
			`containers: [{name: a, env: [{name: LOG}]}]`, `containers: [{name: a, env: [{name: LOG, value: info}]}]`, unchanged},
		{"an overridden variable loses its valueFrom, at each repeat", overrides,
			`containers: [{name: a, env: [{name: A, valueFrom: {}}, {name: A, value: b}]}]`, `containers: [{name: a, env: [{name: A, value: c}]}]`,
			`containers: [{name: a, env: [{name: A, value: c}, {name: A, value: c}]}]`},
		{"added env follows the author's variable that it refers to", defaults,
			`containers: [{name: a, env: [{name: HOST, value: db}, {name: DSN, value: $(URL)}]}]`,
			`containers: [{name: a, env: [{name: HOST, value: local}, {name: URL, value: "http://$(HOST)"}, {name: LOG}]}]`,
			`containers: [{name: a, env: [{name: LOG}, {name: HOST, value: db}, {name: URL, value: "http://$(HOST)"}, {name: DSN, value: $(URL)}]}]`},
		{"added env follows the last definition, and takes along what refers to it", defaults,
			`containers: [{name: a, env: [{name: A}, {name: Z}, {name: A}]}]`, `containers: [{name: a, env: [{name: C, value: $(B)}, {name: B, value: $(A)}]}]`,
			`containers: [{name: a, env: [{name: A}, {name: Z}, {name: A}, {name: B, value: $(A)}, {name: C, value: $(B)}]}]`},
		{"an escaped or unknown reference moves no env, and a cycle goes last", defaults,
			`containers: [{name: a, env: [{name: A}]}]`,
			`containers: [{name: a, env: [{name: B, value: $$(A)}, {name: PATH, value: $(PATH)$(X)}, {name: C, value: $(D)}, {name: D, value: $(C)}]}]`,
			`containers: [{name: a, env: [{name: B, value: $$(A)}, {name: PATH, value: $(PATH)$(X)}, {name: A}, {name: C, value: $(D)}, {name: D, value: $(C)}]}]`},
		{"envFrom is a set, and added sources go first", defaults,
			`containers: [{name: a, envFrom: [{configMapRef: {name: m}}]}]`,
			`containers: [{name: a, envFrom: [{configMapRef: {name: m, optional: true}}, {secretRef: {name: m}}]}]`,
			`containers: [{name: a, envFrom: [{secretRef: {name: m}}, {configMapRef: {name: m}}]}]`},
		{"an init container goes after the leading sidecars only", defaults,
			`initContainers: [{name: a, restartPolicy: Always}, {name: b}, {name: c, restartPolicy: Always}]`, `initContainers: [{name: w}]`,
			`initContainers: [{name: a, restartPolicy: Always}, {name: w}, {name: b}, {name: c, restartPolicy: Always}]`},
		{"a default gives a volume no second source", defaults, `volumes: [{name: t, hostPath: {path: /t}}]`, `volumes: [{name: t, emptyDir: {}}]`, unchanged},
		{"an override swaps a volume's source", overrides,
			`volumes: [{name: t, hostPath: {path: /t}}]`, `volumes: [{name: t, emptyDir: {}}]`, `volumes: [{name: t, emptyDir: {}}]`},
		{"a default gives a probe no second handler", defaults,
			`containers: [{name: a, livenessProbe: {grpc: {port: 1}}}]`, `containers: [{name: a, livenessProbe: {tcpSocket: {port: 2}, periodSeconds: 3}}]`,
			`containers: [{name: a, livenessProbe: {grpc: {port: 1}, periodSeconds: 3}}]`},
		{"tolerating everything covers any toleration", defaults, `tolerations: [{operator: Exists}]`, `tolerations: [{key: k, value: v, effect: NoSchedule}]`, unchanged},
		{"Exists covers Equal", defaults, `tolerations: [{key: k, operator: Exists}]`, `tolerations: [{key: k, value: v}]`, unchanged},
		{"no operator is Equal", defaults, `tolerations: [{key: k, value: v}]`, `tolerations: [{key: k, operator: Equal, value: v}]`, unchanged},
		{"Equal doesn't cover Exists", defaults,
			`tolerations: [{key: k, value: v}]`, `tolerations: [{key: k, operator: Exists}]`, `tolerations: [{key: k, value: v}, {key: k, operator: Exists}]`},
		{"one effect doesn't cover all", defaults,
			`tolerations: [{key: k, effect: NoSchedule}]`, `tolerations: [{key: k}]`, `tolerations: [{key: k, effect: NoSchedule}, {key: k}]`},
		{"an override changes how long a taint is tolerated", overrides,
			`tolerations: [{key: k, tolerationSeconds: 300}]`, `tolerations: [{key: k, tolerationSeconds: 30}]`, `tolerations: [{key: k, tolerationSeconds: 30}]`},
		{"pod affinity terms are a set", defaults,
			`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]}}`,
			`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: b}, {topologyKey: a}]}}`,
			`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}, {topologyKey: b}]}}`},
		{"node affinity is added where there is none", defaults, ``, required(term(zoneA)), required(term(zoneA))},
		{"node affinity is ANDed into every term", defaults,
			required(term(arm) + "," + term(amd)), required(term(zoneA)), required(term(arm+","+zoneA) + "," + term(amd+","+zoneA))},
		{"alternatives multiply the terms", overrides,
			required(term(arm)), required(term(zoneA) + "," + term(spot)), required(term(arm+","+zoneA) + "," + term(arm+","+spot))},
		{"a narrower requirement already satisfies a wider one", defaults, required(term(zoneA)), required(term(zoneAB)), unchanged},
		{"a wider requirement is narrowed", defaults, required(term(zoneAB)), required(term(zoneA)), required(term(zoneAB + "," + zoneA))},
		{"a term of fields gains expressions", defaults,
			required(`{matchFields: [` + arm + `]}`), required(term(zoneA)), required(`{matchFields: [` + arm + `], matchExpressions: [` + zoneA + `]}`)},
		{"a term that matches no node stays so", defaults, required(`{}`), required(term(zoneA)), unchanged},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := func(spec string) map[string]any { return object(t, `{spec: {`+spec+`}}`) }
			if err := patch.Pod().Check(pod(test.fragment)); err != nil {
				t.Fatal(err)
			}
			result := merged(t, pod(test.spec), patch.Fragment{Policy: "p", Strength: test.strength, Object: pod(test.fragment)})
			if (len(result.Patch) == 0) != (test.want == unchanged) {
				t.Errorf("the patch is %s", encode(t, result.Patch))
			}
			if test.want == unchanged {
				test.want = test.spec
			}
			if diff := cmp.Diff(pod(test.want), result.Object); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestPoliciesThatDisagree(t *testing.T) {
	fragment := func(policy string, strength patch.Strength, priority string) patch.Fragment {
		return patch.Fragment{Policy: policy, Strength: strength, Object: object(t, `{spec: {priority: `+priority+`}}`)}
	}
	wins := func(winner, loser string) []patch.Conflict {
		return []patch.Conflict{{Field: "spec.priority", Winner: winner, Loser: loser}}
	}
	for _, test := range []struct {
		name, spec string
		one, other patch.Fragment
		want       string
		conflicts  []patch.Conflict
	}{
		{"the first default by name wins", ``, fragment("b", patch.Default, "2"), fragment("a", patch.Default, "1"), `priority: 1`, wins("a", "b")},
		{"the first override wins, even if it changes nothing", `priority: 1`,
			fragment("b", patch.Override, "2"), fragment("a", patch.Override, "1"), `priority: 1`, wins("a", "b")},
		{"an override beats an earlier policy's default", ``, fragment("a", patch.Default, "1"), fragment("b", patch.Override, "2"), `priority: 2`, wins("b", "a")},
		{"a default doesn't bring back what is removed", `priority: 9`, fragment("a", patch.Default, "1"), fragment("b", patch.Override, "null"), ``, nil},
		{"agreeing is no conflict", ``, fragment("a", patch.Default, "1"), fragment("b", patch.Default, "1"), `priority: 1`, nil},
		{"defaults that the author beats are no conflict", `priority: 9`, fragment("a", patch.Default, "1"), fragment("b", patch.Default, "2"), `priority: 9`, nil},
		{"an assumed value beats a default and isn't written", ``, fragment("", patch.Assumed, "0"), fragment("a", patch.Default, "1"), ``, nil},
		{"an override beats an assumed value", ``, fragment("", patch.Assumed, "0"), fragment("a", patch.Override, "1"), `priority: 1`, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			result := merged(t, object(t, `{spec: {`+test.spec+`}}`), test.one, test.other)
			if diff := cmp.Diff(object(t, `{spec: {`+test.want+`}}`), result.Object) + cmp.Diff(test.conflicts, result.Conflicts); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestThePatchTouchesOnlyWhatChangedAndEachChangeHasItsPolicy(t *testing.T) {
	result := merged(t, object(t, `{metadata: {annotations: {old: x}}, spec: {containers: [{name: app, image: a}]}}`),
		patch.Fragment{Policy: "one", Strength: patch.Override, Object: object(t, `{metadata: {annotations: {a/b~c: v, old: null}}}`)},
		patch.Fragment{Policy: "two", Strength: patch.Default, Object: object(t, `{spec: {containers: [{name: app, env: [{name: A}]}]}}`)},
		patch.Fragment{Policy: "idle", Strength: patch.Default, Object: object(t, `{spec: {containers: [{name: app, image: b}]}}`)},
	)
	operations := []patch.Operation{
		{Op: "add", Path: "/metadata/annotations/a~1b~0c", Value: "v"},
		{Op: "remove", Path: "/metadata/annotations/old"},
		{Op: "add", Path: "/spec/containers/0/env", Value: []any{map[string]any{"name": "A"}}},
	}
	changes := []patch.Change{
		{Field: "metadata.annotations[a/b~c]", Policy: "one"},
		{Field: "metadata.annotations.old", Policy: "one", Removed: true},
		{Field: "spec.containers[app].env[A]", Policy: "two"},
	}
	if diff := cmp.Diff(operations, result.Patch) + cmp.Diff(changes, result.Changes) + cmp.Diff([]string{"one", "two"}, result.Policies()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCheckRefusesWhatTheAPIServerCouldNotDecode(t *testing.T) {
	for spec, want := range map[string]string{
		`tolerations: all`:           `spec.tolerations must be a list, not "all"`,
		`tolerations: [null]`:        `spec.tolerations[0] is null; leave the entry out`,
		`nodeSelector: {spot: true}`: `spec.nodeSelector.spot must be a string, not true`,
		`hostPID: "true"`:            `spec.hostPID must be true or false, not "true"`,
		`priority: 3000000000`:       `spec.priority must be a whole number, not 3000000000`,
		`overhead: {cpu: lots}`:      `spec.overhead.cpu: "lots" is not a valid Quantity`,
		`containers: [{image: i}]`:   `spec.containers[0] needs a name, by which the list merges`,
		`affinity: []`:               `spec.affinity must be an object, not []`,
		required(`{}`):               `spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0] is empty, and so matches no node`,
	} {
		if err := patch.Pod().Check(object(t, `{spec: {`+spec+`}}`)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}
