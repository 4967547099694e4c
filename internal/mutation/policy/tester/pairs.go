package tester

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/text"
)

// input is the objects of one file. They also serve as the cluster from which facts are read.
type input struct {
	documents []manifest.Document
	objects   []map[string]any
	facts     *facts.Source
}

func parseInput(name string, content []byte) (input, error) {
	documents, err := manifest.Parse(name, content)
	if err != nil {
		return input{}, err
	}
	reader, err := manifest.NewReader(documents)
	if err != nil {
		return input{}, err
	}
	parsed := input{documents: documents, objects: make([]map[string]any, len(documents)), facts: facts.FromFiles(reader)}
	for i, document := range documents {
		if parsed.objects[i], err = mutation.Decode(document.JSON); err != nil {
			return input{}, document.Errorf("", "%v", err)
		}
	}
	return parsed, nil
}

func (in input) mutate(ctx context.Context, set *policy.Set, document manifest.Document, object map[string]any) (mutation.Result, error) {
	mutator := mutation.Mutator{Policies: set, Facts: in.facts}
	return mutator.Mutate(ctx, mutation.Request{Object: object, Namespace: cmp.Or(document.Namespace, metav1.NamespaceDefault)})
}

func title(document manifest.Document) string {
	return fmt.Sprintf("%s %s/%s", document.GVK.Kind, cmp.Or(document.Namespace, metav1.NamespaceDefault), document.Name)
}

// pair is NAME.before.yaml and NAME.after.yaml. The second may leave out the objects that don't change.
type pair struct {
	name, afterFile string
	before, after   input
	// expected holds the kind and text of each "# deny: …" or "# warn: …" line in the second file.
	expected [][]string
}

var expectation = regexp.MustCompile(`(?m)^# *(deny|warn): *(.*\S)`)

func pairsIn(files policy.Files) ([]pair, error) {
	var pairs []pair
	for _, file := range files.Names() {
		name, isBefore := strings.CutSuffix(file, policy.BeforeSuffix)
		name, isAfter := strings.CutSuffix(name, policy.AfterSuffix)
		before, hasBefore := files.Content[name+policy.BeforeSuffix]
		after, hasAfter := files.Content[name+policy.AfterSuffix]
		if (isBefore || isAfter) && (!hasBefore || !hasAfter) {
			return nil, fmt.Errorf("%s:1: this is half a pair; it needs both %s and %s, which `podtide mutate` can write",
				files.Path(file), name+policy.BeforeSuffix, name+policy.AfterSuffix)
		}
		if !isBefore {
			continue
		}
		after, err := manifest.Text(files.Path(name+policy.AfterSuffix), after)
		if err != nil {
			return nil, err
		}
		p := pair{name: name, afterFile: files.Path(name + policy.AfterSuffix), expected: expectation.FindAllStringSubmatch(string(after), -1)}
		var beforeErr, afterErr error
		p.before, beforeErr = parseInput(files.Path(file), before)
		p.after, afterErr = parseInput(p.afterFile, after)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		if len(p.before.documents) == 0 {
			return nil, fmt.Errorf("%s:1: there is no object here, so the pair tests nothing", files.Path(file))
		}
		pairs = append(pairs, p)
	}
	return pairs, nil
}

func (p pair) run(ctx context.Context, set *policy.Set) policy.TestResult {
	result := policy.TestResult{Name: p.name}
	var failures []string
	fail := func(line int, format string, args ...any) {
		result.Position = cmp.Or(result.Position, fmt.Sprintf("%s:%d", p.afterFile, line))
		failures = append(failures, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	unmatched := map[string][]int{}
	for i, document := range p.after.documents {
		unmatched[title(document)] = append(unmatched[title(document)], i)
	}
	messages := map[string][]string{}
	for i, document := range p.before.documents {
		want, line, name := p.before.objects[i], 1, title(document)
		if found := unmatched[name]; len(found) > 0 {
			want, line, unmatched[name] = p.after.objects[found[0]], p.after.documents[found[0]].Line, found[1:]
		}
		mutated, err := p.before.mutate(ctx, set, document, p.before.objects[i])
		if err != nil {
			fail(line, "%s: %v", name, err)
			continue
		}
		result.TimedOut = result.TimedOut || mutated.TimedOut
		for j, policy := range mutated.Failed {
			fail(line, "%s: policy %s was skipped: %s", name, policy, mutated.Failures[j])
		}
		for _, denial := range mutated.Denials {
			if !slices.ContainsFunc(p.expected, func(e []string) bool { return e[1] == "deny" && strings.Contains(denial, e[2]) }) {
				fail(line, "%s is refused: %s\nif it should be, add the line `# deny: ` and part of that message", name, denial)
			}
		}
		messages["deny"], messages["warn"] = append(messages["deny"], mutated.Denials...), append(messages["warn"], mutated.Warnings...)
		if difference, err := text.DiffObjects(name, withoutRecord(want), withoutRecord(mutated.Object)); err != nil || difference != "" {
			fail(line, "%s is not as expected (-want +got):\n%s", name, cmp.Or(difference, fmt.Sprint(err)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unmatched)) {
		for _, i := range unmatched[name] {
			fail(p.after.documents[i].Line, "%s is not in %s", name, p.name+policy.BeforeSuffix)
		}
	}
	for _, e := range p.expected {
		if !slices.ContainsFunc(messages[e[1]], func(message string) bool { return strings.Contains(message, e[2]) }) {
			fail(1, "no policy gave `%s: %s`; they gave %q", e[1], e[2], messages[e[1]])
		}
	}
	result.Position, result.Failure = cmp.Or(result.Position, p.afterFile+":1"), strings.Join(failures, "\n")
	return result
}

// withoutRecord lets a pair leave out podtide.io/applied, and the annotations and metadata maps that would then be empty.
func withoutRecord(object map[string]any) map[string]any {
	kept := make(map[string]any, len(object))
	for name, value := range object {
		if inside, isObject := value.(map[string]any); isObject {
			if inside = withoutRecord(inside); len(inside) == 0 && (name == "annotations" || name == "metadata") {
				continue
			}
			value = inside
		}
		if name != v1alpha1.AnnotationApplied {
			kept[name] = value
		}
	}
	return kept
}
