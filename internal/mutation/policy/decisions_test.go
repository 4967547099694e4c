package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"sigs.k8s.io/yaml"
)

func loadRules(rules string) (*Policy, error) {
	set, err := Compile(Files{Root: "mine", Content: map[string][]byte{"p.rego": []byte("package podtide.policies.p\n" + rules)}})
	if err != nil {
		return nil, err
	}
	return set.Policies[slices.Index(set.Names(), "p")], nil
}

func decode(t *testing.T, text string) (document map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &document, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }); err != nil {
		t.Fatal(err)
	}
	return document
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(8); {
	case depth > 0 && kind < 5:
		object := map[string]any{}
		for range random.IntN(6) {
			object[pick(random, "a", "b", "c")] = randomValue(random, depth-1)
		}
		return object
	case depth > 0 && kind < 6:
		list := make([]any, random.IntN(3))
		for i := range list {
			list[i] = randomValue(random, depth-1)
		}
		return list
	}
	return pick[any](random, nil, true, false, "a", "b", "", json.Number("0"), json.Number("1"), json.Number("1.0"))
}

// changed returns a copy of a value with one part replaced, added or removed.
func changed(random *rand.Rand, value any, replacement func() any) any {
	switch value := value.(type) {
	case map[string]any:
		if len(value) > 0 && random.IntN(12) > 0 {
			copied, name := maps.Clone(value), pick(random, slices.Sorted(maps.Keys(value))...)
			switch random.IntN(12) {
			case 0:
				delete(copied, name)
			case 1:
				copied[pick(random, "a", "b", "c")] = replacement()
			default:
				copied[name] = changed(random, value[name], replacement)
			}
			return copied
		}
	case []any:
		if len(value) > 0 && random.IntN(12) > 0 {
			copied, i := slices.Clone(value), random.IntN(len(value))
			if random.IntN(6) == 0 {
				return slices.Delete(copied, i, i+1)
			}
			copied[i] = changed(random, value[i], replacement)
			return copied
		}
	}
	return replacement()
}

// compareWithOPA evaluates variations of a document as the webhook does, and with no cache and no guards. It counts the hits and the distinct decisions.
func compareWithOPA(t *testing.T, random *rand.Rand, p *Policy, base map[string]any, variations int, replacement func() any) (hits int, decisions map[string]bool) {
	t.Helper()
	uncached := *p
	uncached.cache, decisions = nil, map[string]bool{}
	for document, i := base, 0; i < variations; i++ {
		if _, hit := p.cache.get(p.keyFor(NewInput(document))); hit {
			hits++
		}
		got, gotErr := p.Evaluate(t.Context(), NewInput(document))
		if !p.MayMatch(NewInput(document)) {
			got = Decision{}
		}
		want, wantErr := uncached.Evaluate(t.Context(), NewInput(document))
		if !reflect.DeepEqual(got, want) || (gotErr == nil) != (wantErr == nil) {
			t.Errorf("policy %s gives %v, %v with the cache and %v, %v without, for %v", p.Name, got, gotErr, want, wantErr, document)
			break
		}
		decisions[fmt.Sprint(want)] = true
		if next, isObject := changed(random, base, replacement).(map[string]any); isObject {
			document = next
		}
	}
	return hits, decisions
}

// statements each bind OUT. In them X and Y stand for earlier values, and KEY for a key.
var statements = []string{
	`OUT := X[KEY]`, `OUT := X[KEY][KEY]`, `OUT := X[_]`, `X[KEY] = OUT`, `OUT := X[Y]`, `some OUT in X`, `some OUT, _ in X`, `X[OUT]`,
	`some nameOUT in ["a", "b"]; OUT := X[nameOUT]`, `some nameOUT in {"c", 0}; OUT := X[nameOUT]`, `OUT := X[{"a": "b", "b": "c"}[Y]]`,
	`OUT := object.get(X, KEY, Y)`, `OUT := object.get(X, [KEY, KEY], 0)`, `OUT := object.get(X, [], 0)`, `OUT := object.get(X, Y, 0)`,
	`OUT := object.get(X, [Y], 0)`, `pathOUT := ["a", "b"]; OUT := object.get(X, pathOUT, 0)`, `OUT := object.get({"a": "b"}, KEY, X)`,
	`OUT := count(X)`, `OUT := type_name(X)`, `OUT := [X, 1]`, `OUT := {"a": X}`, `OUT := $"{X[KEY]}"`, `walk(X, [_, OUT])`,
	`[OUT, _] = X`, `{"a": OUT} = X`, `OUT := [v[KEY] | some v in X]`, `OUT := {k: 1 | X[k][KEY]}`, `OUT := {1 | X[KEY] == Y}`,
	`X[KEY]; OUT := Y`, `not X[KEY]; OUT := Y`, `X == Y; OUT := 1`, `not X = Y; OUT := 1`, `X[KEY] != "a"; OUT := Y`, `X in Y; OUT := 1`,
	`every v in X { v[KEY] }; OUT := Y`, `every k, _ in X { k != KEY }; OUT := Y`, `OUT := [1 | X[k] == Y[k]]`,
	`OUT := field(X, KEY)`, `OUT := either(X)`, `OUT := same(X, Y)`, `OUT := first(X)`, `not has(X, KEY); OUT := Y`, `OUT := is_a(X)`,
	`OUT := alias[KEY]`, `some OUT in members`, `members[X]; OUT := 1`, `OUT := nested[_][_]`, `OUT := optional`, `OUT := [1 | some _ in X]`,
	`OUT := alias with input as X`, `OUT := either(X) with either as first`,
}

// These need the imports, under which `not` compiles to something else too.
const keywordImports = "import future.keywords.and\nimport future.keywords.not\nimport future.keywords.or\n"

var keywordStatements = []string{
	`X[KEY] or Y[KEY]; OUT := 1`, `X == "a" or Y[KEY] == "b"; OUT := 1`, `X[KEY] and Y != "a"; OUT := 1`, `not { X[KEY]; Y[KEY] }; OUT := 1`, `not X[KEY]; OUT := Y`,
}

const helpers = `
field(x, key) := x[key]
has(x, key) if x[key]
either(x) := x.a if x.b else := x.c if x.c else := 0
default same(_, _) := 0
same(x, x) := 1
first([x, _]) := x
default is_a(_) := 0
is_a("a") := 1
alias := input.c
members contains x.a if some x in input.b
nested[key][name] := 1 if input.a[key][name]
default optional := 0
optional := 1 if input.b.b
`

func randomRule(random *rand.Rand) string {
	values, body := []string{"input.a", "input.b", "input.c"}, ""
	imports, statements := "", statements
	if random.IntN(10) == 0 {
		imports, statements = keywordImports, keywordStatements
	}
	for i := range 1 + random.IntN(3) {
		out := fmt.Sprint("v", i)
		statement := strings.NewReplacer("OUT", out, "X", pick(random, values[len(values)-3+min(i, 2):]...), "Y", pick(random, values...)).
			Replace(strings.ReplaceAll(pick(random, statements...), "KEY", "?"))
		for strings.Contains(statement, "?") {
			statement = strings.Replace(statement, "?", pick(random, `"a"`, `"b"`, `"c"`, `"a"`, `0`), 1)
		}
		values, body = append(values, out), body+statement+"\n"
	}
	// A rule that returns its value reads all of it, which would hide a mistake on the way there.
	return imports + "warn contains " + pick(random, `"matched"`, "json.marshal("+values[len(values)-1]+")") + " if {\n" + body + "}\n"
}

func TestTheCacheNeverChangesTheDecisionOfARandomPolicy(t *testing.T) {
	const policies, bases, variations = 600, 6, 15
	var compiled, withKeywords, sensitive, hits int
	for seed := range uint64(policies) {
		random := rand.New(rand.NewPCG(seed, 0))
		rule := randomRule(random)
		// Leaving out the built-in policies makes this many times faster.
		files := Files{Content: map[string][]byte{"p.rego": []byte("package podtide.policies.p\n" + rule + helpers)}}
		module, err := files.module("p.rego")
		if err != nil {
			t.Fatal(err)
		}
		parsed := program{data: map[string]any{}}
		parsed.own = append(parsed.own, module)
		set, err := parsed.compile()
		if err != nil {
			continue // OPA's type checker refuses some combinations.
		}
		compiled, withKeywords = compiled+1, withKeywords+strings.Count(rule, keywordImports)
		all := map[string]bool{}
		for range bases {
			base := map[string]any{"a": randomValue(random, 3), "b": randomValue(random, 3), "c": randomValue(random, 3)}
			found, decisions := compareWithOPA(t, random, set.Policies[0], base, variations, func() any { return randomValue(random, 1) })
			hits += found
			maps.Copy(all, decisions)
		}
		if t.Failed() {
			t.Fatalf("seed %d:\n%s", seed, rule)
		}
		sensitive += min(len(all)-1, 1)
	}
	t.Logf("%d policies compiled, %d depended on their input, and %d decisions were reused", compiled, sensitive, hits)
	if sensitive < policies/3 || withKeywords < policies/20 || hits < compiled*bases*variations/5 {
		t.Error("the random policies test too little")
	}
}

const replica = `
object:
  kind: Pod
  metadata: {name: web-SUFFIX, annotations: {podtide.io/wait-for: "tcp://db:5432", podtide.io/wait-timeout: 5m}, ownerReferences: [{kind: ReplicaSet}]}
  spec:
    schedulerName: default-scheduler
    nodeSelector: {kubernetes.io/os: linux}
    tolerations: [{key: a, value: b}]
    initContainers: [{name: istio-proxy, restartPolicy: Always, volumeMounts: [{name: kube-api-access-SUFFIX}]}]
    containers:
      - {name: web, resources: {requests: {cpu: 10m}, limits: {memory: 1Gi, nvidia.com/gpu: "1"}}, volumeMounts: [{name: kube-api-access-SUFFIX}]}
    volumes: [{name: kube-api-access-SUFFIX}]
namespace: {name: shop, labels: {istio-injection: enabled}, annotations: {}}
facts:
  volumes: [{claim: data, zones: [a]}]
  globalEnv: [{name: region, mirror: podtide-region, nameTaken: false, unusable: ""}]
  scheduler: {alive: true, lease: a}
  limitRanges: [{type: Container, min: {cpu: 5m}}]
  runtimeClass: {handler: "", nodeSelector: {}}
  nodeWithoutZone: false
  toleratedResources: []
  deviceClasses: []
`

func TestTheBuiltInsReuseDecisionsForReplicasAndNeverWrongly(t *testing.T) {
	set, err := LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for _, p := range set.Policies {
		first, second := decode(t, strings.ReplaceAll(replica, "SUFFIX", "x2k9p")), decode(t, strings.ReplaceAll(replica, "SUFFIX", "7fq4m"))
		if p.keyFor(NewInput(first)) != p.keyFor(NewInput(second)) {
			t.Errorf("policy %s reads a pod's name or its token volume's, and so runs again for each replica", p.Name)
		}
		_, decisions := compareWithOPA(t, random, p, first, 600, func() any {
			return pick[any](random, nil, true, false, "", "2", "windows", "DaemonSet", "istio-proxy", "http://a", []any{}, map[string]any{})
		})
		if len(decisions) < 2 && p.Name != "alb" {
			t.Errorf("no variation changes what policy %s decides", p.Name)
		}
	}
}

func TestTheCacheIsBoundedAndHoldsNoFailure(t *testing.T) {
	p, err := loadRules(`warn contains input.text
		warn contains "w" if numbers.range(1, input.upTo)`)
	if err != nil {
		t.Fatal(err)
	}
	input := func(i, size int) Input { return NewInput(map[string]any{"text": fmt.Sprintf("%0*d", size, i)}) }
	for i := range 2000 {
		if _, err := p.Evaluate(t.Context(), input(i, 1000)); err != nil {
			t.Fatal(err)
		}
	}
	if held := p.cache.entries.Len(); held*1000 > maxCachedBytes || held < 100 {
		t.Errorf("the cache holds %d decisions of 1,000 bytes", held)
	}
	for name, input := range map[string]Input{"large": input(0, maxEntryBytes), "failed": NewInput(map[string]any{"upTo": json.Number("1000000")})} {
		_, _ = p.Evaluate(t.Context(), input)
		if _, held := p.cache.get(p.keyFor(input)); held {
			t.Errorf("a %s evaluation is cached", name)
		}
	}
}

func TestACachedDecisionKeepsNoInputAlive(t *testing.T) {
	p, err := loadRules(`defaults contains {"a": [null, trim_space(input.text)]}`)
	if err != nil {
		t.Fatal(err)
	}
	long := "a" + strings.Repeat(" ", 1<<20)
	input := NewInput(map[string]any{"text": long})
	want, _ := p.Evaluate(t.Context(), input)
	cached, _ := p.cache.get(p.keyFor(input))
	if !reflect.DeepEqual(want, cached) || unsafe.StringData(cached.Defaults[0]["a"].([]any)[1].(string)) == unsafe.StringData(long) {
		t.Errorf("the cache holds %v, want a copy of %v", cached, want)
	}
}
