// Package policies turns Kyverno's and Gatekeeper's mutations into a policy directory, with settings and tests.
package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/cli/importer/gatekeeper"
	"github.com/podtide/podtide/internal/cli/importer/kyverno"
	"github.com/podtide/podtide/internal/cli/importer/rego"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/tester"
)

// Result is the outcome of an import.
type Result struct {
	// Files is the policy directory, by slash-separated path. It is empty if nothing is imported.
	Files    map[string][]byte
	Imported []Imported
	// Refused says which rules are not imported, and why.
	Refused  []string
	Warnings []string
}

// Imported is one policy of the directory.
type Imported struct {
	// Source is the kind and the name of what it was made from.
	Source, Name string
	Kinds        []string
	// Partly says that some of the source's rules are refused.
	Partly bool
}

// translated is a policy with its files.
type translated struct {
	*rego.Policy
	name     string
	code     []byte
	settings map[string]any
	// examples are the objects of its tests.
	examples []example
	// conflicts name the built-in policies that set a field of an example differently.
	conflicts []string
}

var builtInPolicies = sync.OnceValues(policy.LoadBuiltIn)

// IsSource reports whether Import translates a document.
func IsSource(d manifest.Document) bool { return kyverno.IsPolicy(d) || gatekeeper.IsMutator(d) }

// Import translates the documents. Each policy that it keeps has passed `podtide policy check` and `podtide policy test`.
func Import(ctx context.Context, documents []manifest.Document) (*Result, error) {
	if !slices.ContainsFunc(documents, IsSource) {
		return nil, errors.New("the input has no Kyverno ClusterPolicy or Policy, and no Gatekeeper Assign, AssignMetadata, ModifySet or AssignImage")
	}
	builtIn, err := builtInPolicies()
	if err != nil {
		return nil, err
	}
	result, taken := &Result{}, sets.New(builtIn.Names()...)
	var kept []*translated
	for _, p := range result.translate(documents) {
		t := &translated{Policy: p, name: rego.Unique(nameOf(p.Source), taken.Has)}
		t.keepWhatPasses(ctx)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, refusal := range p.Refusals {
			result.Refused = append(result.Refused, located(p, refusal.Field, "%s is not imported: %v", title(p, refusal.Rule), refusal.Reason))
		}
		if len(p.Rules) == 0 {
			continue
		}
		kept, taken = append(kept, t), taken.Insert(t.name)
		result.Imported = append(result.Imported, Imported{p.Title(), t.name, p.Kinds(), len(p.Refusals) > 0})
		for _, warning := range slices.Concat(p.Warnings, t.conflicts) {
			result.Warnings = append(result.Warnings, located(p, "", "%s", warning))
		}
		if len(t.examples) == 0 {
			result.Warnings = append(result.Warnings, located(p, "", "%s has no test, since no object was found that it changes; add tests/%s%s and its after file, which also shows whether a second run changes it again", p.Title(), t.name, policy.BeforeSuffix))
		}
	}
	if len(kept) == 0 {
		return result, nil
	}
	result.Warnings = append(result.Warnings, orderWarnings(kept)...)
	result.Files, err = directory(ctx, kept)
	return result, err
}

// translate takes the last copy of a source that is given twice.
func (r *Result) translate(documents []manifest.Document) (translations []*rego.Policy) {
	exceptions := slices.DeleteFunc(slices.Clone(documents), func(d manifest.Document) bool { return !kyverno.IsException(d) })
	last := map[[3]string]int{}
	key := func(d manifest.Document) [3]string { return [3]string{d.GVK.Kind, d.Namespace, d.Name} }
	for i, d := range documents {
		last[key(d)] = i
	}
	for i, d := range documents {
		switch {
		case last[key(d)] != i:
			r.Warnings = append(r.Warnings, d.Errorf("", "%s %s is given again later, so this copy is ignored", d.GVK.Kind, d.Name).Error())
		case kyverno.IsPolicy(d):
			translations = append(translations, kyverno.Translate(d, exceptions))
		case gatekeeper.IsMutator(d):
			translations = append(translations, gatekeeper.Translate(d))
		case !kyverno.IsException(d):
			reason := "it is not a mutation that Podtide knows"
			if strings.HasSuffix(d.GVK.Group, "constraints.gatekeeper.sh") || d.GVK.Kind == "ConstraintTemplate" {
				reason = "it validates, which stays with Gatekeeper"
			} else if d.GVK.Group == "policies.kyverno.io" {
				reason = "it is written in CEL, and stays with Kyverno"
			}
			r.Refused = append(r.Refused, d.Errorf("", "%s %s is not imported: %s", d.GVK.Kind, d.Name, reason).Error())
		}
	}
	return translations
}

func nameOf(d manifest.Document) string {
	name := rego.Identifier(d.Namespace + " " + cmp.Or(d.Name, d.GVK.Kind))
	if strings.HasSuffix(name, "_test") || policy.IsKeyword(name) {
		name += "_rule"
	}
	return name
}

func title(p *rego.Policy, rule string) string {
	if rule == "" {
		return p.Title()
	}
	return "rule " + rule + " of " + p.Title()
}

func located(p *rego.Policy, field, format string, args ...any) string {
	return p.Source.Errorf(field, format, args...).Error()
}

// keepWhatPasses refuses each rule with which the policy would fail its checks.
func (t *translated) keepWhatPasses(ctx context.Context) {
	if len(t.Rules) == 0 || t.try(ctx) == nil {
		return
	}
	all, passed := t.Rules, translated{}
	t.Rules = nil
	for len(all) > 0 {
		// A rule has a translation for each of its kinds.
		n := slices.IndexFunc(append(all, &rego.Rule{}), func(r *rego.Rule) bool { return r.Field != all[0].Field })
		kept := t.Rules
		t.Rules = slices.Concat(kept, all[:n])
		if err := t.try(ctx); err != nil {
			t.Rules = kept
			t.Refuse(all[0].Name, all[0].Field, err)
		} else {
			passed = *t
		}
		all = all[n:]
	}
	t.code, t.settings, t.examples, t.conflicts = passed.code, passed.settings, passed.examples, passed.conflicts
}

// try writes the policy, finds its examples, and checks and tests it by itself.
func (t *translated) try(ctx context.Context) (err error) {
	if t.code, t.settings, err = t.Write(t.name); err != nil {
		return fmt.Errorf("its translation is not valid Rego: %w", err)
	}
	files, err := sources([]*translated{t})
	if err != nil {
		return err
	}
	set, err := policy.Compile(policy.Files{Content: files})
	if err == nil {
		t.examples, err = findExamples(ctx, set, t)
	}
	if err == nil {
		t.conflicts, err = findConflicts(ctx, set, t)
	}
	if err == nil {
		err = addTests(ctx, set, t, files)
	}
	if err == nil {
		_, err = tester.Check(ctx, policy.Files{Content: files})
	}
	if err != nil {
		problem, _, _ := strings.Cut(err.Error(), "\n")
		// The file was never written, so its lines would say nothing.
		if _, after, found := strings.Cut(problem, ".rego:"); found {
			problem = "its translation fails a check: " + strings.TrimLeft(after, "0123456789: ")
		}
		return errors.New(problem)
	}
	return nil
}

// orderWarnings names the rules of different sources that touch the same field. Either may have run first.
// Within one source the order is known, and a rule that depends on it is refused.
func orderWarnings(policies []*translated) (warnings []string) {
	type entry struct {
		*rego.Rule
		policy *rego.Policy
	}
	byKind := map[string][]entry{}
	for _, p := range policies {
		for _, rule := range p.Rules {
			byKind[rule.Kind.String()] = append(byKind[rule.Kind.String()], entry{rule, p.Policy})
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		for i, later := range byKind[kind] {
			var others []string
			var first rego.Path
			for _, earlier := range byKind[kind][:i] {
				field := earlier.Feeds(later.Effects)
				if field == nil {
					field = later.Feeds(earlier.Effects)
				}
				if field == nil || earlier.policy == later.policy || rego.Exclusive(earlier.Rule, later.Rule) {
					continue
				}
				if others = append(others, title(earlier.policy, earlier.Name)); first == nil {
					first = field
				}
			}
			if others == nil {
				continue
			}
			more := ""
			if len(others) > 1 {
				more = fmt.Sprintf(", and so may %d more", len(others)-1)
			}
			start := located(later.policy, "", "%s and %s may depend on their order", title(later.policy, later.Name), others[0])
			if !slices.ContainsFunc(warnings, func(warning string) bool { return strings.HasPrefix(warning, start) }) {
				warnings = append(warnings, fmt.Sprintf("%s, at %q%s; in Podtide neither sees the other's change", start, first.String(), more))
			}
		}
	}
	return warnings
}
