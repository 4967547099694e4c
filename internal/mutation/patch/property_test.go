package patch_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"pgregory.net/rapid"

	"github.com/podtide/podtide/internal/mutation/patch"
)

// TestMain makes runs repeatable. To search further, pass -rapid.seed=0 -rapid.checks=10000.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// The generators draw from very few names and values, so that pods and fragments often collide.
type generator = *rapid.Generator[any]

func oneOf(values ...any) generator { return rapid.SampledFrom(values) }

func listOf(entry generator) generator { return rapid.SliceOfN(entry, 0, 3).AsAny() }

type fields = map[string]generator

// objectOf always has the first fields, and each of the others is absent, null or set.
func objectOf(always, sometimes fields) generator {
	return rapid.Custom(func(t *rapid.T) any {
		drawn := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(always)) {
			drawn[name] = always[name].Draw(t, name)
		}
		for _, name := range slices.Sorted(maps.Keys(sometimes)) {
			switch choice := rapid.IntRange(0, 7).Draw(t, "presence"); {
			case choice == 7:
				drawn[name] = nil
			case choice >= 2:
				drawn[name] = sometimes[name].Draw(t, name)
			}
		}
		return drawn
	})
}

func anyTerms() generator {
	requirement := objectOf(fields{
		"key": oneOf("arch", "zone"), "operator": oneOf("In", "NotIn"), "values": oneOf([]any{"a"}, []any{"b"}, []any{"a", "b"}),
	}, nil)
	return rapid.SliceOfN(objectOf(fields{"matchExpressions": rapid.SliceOfN(requirement, 1, 2).AsAny()}, nil), 1, 3).AsAny()
}

func anyPod() *rapid.Generator[map[string]any] {
	word := oneOf("a", "b", "c")
	reference := objectOf(fields{"name": word}, fields{"optional": oneOf(true, false)})
	container := objectOf(fields{"name": word}, fields{
		"image":         word,
		"args":          listOf(word),
		"restartPolicy": oneOf("Always"),
		"env":           listOf(objectOf(fields{"name": word}, fields{"value": oneOf("a", "$(a)", "$(b)$(c)")})),
		"envFrom":       listOf(objectOf(fields{"configMapRef": reference}, fields{"prefix": word})),
		"ports":         listOf(objectOf(fields{"containerPort": oneOf(json.Number("53"))}, fields{"protocol": oneOf("TCP", "UDP"), "name": word})),
		"resources":     objectOf(nil, fields{"limits": objectOf(nil, fields{"cpu": oneOf("1", "1000m", json.Number("2"))})}),
	})
	pod := objectOf(nil, fields{
		"metadata": objectOf(nil, fields{"annotations": objectOf(nil, fields{"a/b": word, "~1": word, "0": word}), "finalizers": listOf(word)}),
		"spec": objectOf(nil, fields{
			"containers":     listOf(container),
			"initContainers": listOf(container),
			"tolerations": listOf(objectOf(nil, fields{
				"key": word, "operator": oneOf("Exists", "Equal"), "effect": oneOf("NoSchedule", "NoExecute"),
				"tolerationSeconds": oneOf(json.Number("1"), json.Number("2")),
			})),
			"volumes": listOf(rapid.OneOf(
				objectOf(fields{"name": word}, fields{"emptyDir": objectOf(nil, fields{"medium": word})}),
				objectOf(fields{"name": word}, fields{"hostPath": objectOf(nil, fields{"path": word})}),
			)),
			"affinity": objectOf(nil, fields{"nodeAffinity": objectOf(nil, fields{
				"requiredDuringSchedulingIgnoredDuringExecution":  objectOf(nil, fields{"nodeSelectorTerms": anyTerms()}),
				"preferredDuringSchedulingIgnoredDuringExecution": listOf(objectOf(nil, fields{"weight": oneOf(json.Number("1"), json.Number("2"))})),
			})}),
			"fromALaterRelease": rapid.OneOf(word, listOf(word), objectOf(nil, fields{"inside": word})),
		}),
	})
	return rapid.Map(pod, func(drawn any) map[string]any { return drawn.(map[string]any) })
}

func drawFragments(t *rapid.T) []patch.Fragment {
	fragments := make([]patch.Fragment, rapid.IntRange(1, 4).Draw(t, "policies"))
	for i := range fragments {
		fragments[i] = patch.Fragment{
			Policy:   fmt.Sprint("policy", i),
			Strength: rapid.SampledFrom([]patch.Strength{patch.Default, patch.Override}).Draw(t, "strength"),
			Object:   anyPod().Draw(t, "fragment"),
		}
		if err := patch.Pod().Check(fragments[i].Object); err != nil {
			t.Fatalf("%v", err)
		}
	}
	return fragments
}

// Each property calls merged, and so also checks the patch against the API server's library.

func TestMergingIsIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fragments := drawFragments(t)
		checkIdempotent(t, anyPod().Draw(t, "pod"), fragments...)
	})
}

func checkIdempotent(t failer, pod map[string]any, fragments ...patch.Fragment) {
	once := merged(t, pod, fragments...)
	if again := merged(t, once.Object, fragments...); len(again.Patch) > 0 {
		t.Fatalf("%s was patched again with %s", encode(t, once.Object), encode(t, again.Patch))
	}
}

func TestMergingIsIndependentOfPolicyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pod, fragments := anyPod().Draw(t, "pod"), drawFragments(t)
		shuffled := rapid.Permutation(fragments).Draw(t, "order")
		if diff := cmp.Diff(merged(t, pod, fragments...), merged(t, pod, shuffled...)); diff != "" {
			t.Fatalf("(-in order +shuffled):\n%s", diff)
		}
	})
}

func TestDefaultsOnlyAdd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fragments := drawFragments(t)
		for i := range fragments {
			fragments[i].Strength = patch.Default
		}
		for _, operation := range merged(t, anyPod().Draw(t, "pod"), fragments...).Patch {
			if operation.Op != "add" {
				t.Fatalf("defaults made the operation %v", operation)
			}
		}
	})
}

// The scheduler's own matching is the reference.
func TestMergedNodeAffinityMatchesTheNodesThatBothMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() map[string]any {
			terms := encode(t, anyTerms().Draw(t, "terms"))
			return object(t, `{spec: {`+required(string(terms[1:len(terms)-1]))+`}}`)
		}
		value := rapid.SampledFrom([]string{"a", "b", "c"})
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"arch": value.Draw(t, "arch"), "zone": value.Draw(t, "zone")}}}
		matches := func(object map[string]any) bool {
			var pod corev1.Pod
			if err := json.Unmarshal(encode(t, object), &pod); err != nil {
				t.Fatalf("%v", err)
			}
			match, err := nodeaffinity.GetRequiredNodeAffinity(&pod).Match(node)
			if err != nil {
				t.Fatalf("%v", err)
			}
			return match
		}
		pod, fragment := draw(), draw()
		both := merged(t, pod, patch.Fragment{Policy: "p", Strength: patch.Default, Object: fragment}).Object
		if want := matches(pod) && matches(fragment); matches(both) != want {
			t.Fatalf("%s matches %v: want %t", encode(t, both), node.Labels, want)
		}
	})
}

func FuzzThePatchGivesTheMergedObject(f *testing.F) {
	f.Add(`{"spec": {"containers": [{"name": "a", "env": [{"name": "A"}]}], "tolerations": null}}`,
		`{"spec": {"containers": [{"name": "a", "env": [{"name": "B", "value": "b"}]}], "tolerations": [{"operator": "Exists"}]}}`,
		`{"metadata": {"annotations": {"a/~b": "c", "d": null}}}`)
	f.Add(`{"spec": {"volumes": [{"name": "a", "emptyDir": {}}], "later": [1]}}`,
		`{"spec": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchFields": [{"key": "a"}]}]}}}}}`,
		`{"spec": {"volumes": [{"name": "a", "hostPath": {"path": "/"}}], "later": {"a": false}}}`)
	f.Fuzz(func(t *testing.T, pod, defaults, overrides string) {
		var objects [3]map[string]any
		for i, text := range []string{pod, defaults, overrides} {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			// The API server sends no pod that it could not decode, and Check rejects such fragments.
			if decoder.Decode(&objects[i]) != nil || objects[i] == nil || patch.Pod().Check(objects[i]) != nil {
				return
			}
		}
		checkIdempotent(t, objects[0], patch.Fragment{Policy: "a", Strength: patch.Default, Object: objects[1]},
			patch.Fragment{Policy: "b", Strength: patch.Override, Object: objects[2]})
	})
}
