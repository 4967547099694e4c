package rego

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Condition is some lines of a rule's body. The zero value always holds.
type Condition struct {
	Lines []string
	Never bool
	// Negation, if set, is one line that holds exactly when Lines don't.
	Negation string
	// Facts are values that the input must have, and Examples ones with which it would pass.
	Facts, Examples []Example
}

// Example is a value at a path. A nil value stands for any.
type Example struct {
	Path  Path
	Value any
}

// Constant returns a condition whose outcome is known.
func Constant(holds bool) Condition { return Condition{Never: !holds} }

// Line returns a condition of one line.
func Line(code string, examples ...Example) Condition {
	return Condition{Lines: []string{code}, Examples: examples}
}

// Test is like Line, for code that `not` negates.
func Test(code string, examples ...Example) Condition {
	return Condition{Lines: []string{code}, Negation: "not " + code, Examples: examples}
}

// Always reports whether the condition holds for any input.
func (c Condition) Always() bool { return !c.Never && len(c.Lines) == 0 }

// All holds if each condition does.
func All(conditions ...Condition) (all Condition) {
	for _, c := range conditions {
		if len(c.Lines) > 0 {
			all.Negation = ""
			if len(all.Lines) == 0 {
				all.Negation = c.Negation
			}
		}
		all.Never = all.Never || c.Never
		all.Lines, all.Facts, all.Examples = append(all.Lines, c.Lines...), append(all.Facts, c.Facts...), append(all.Examples, c.Examples...)
	}
	return all
}

// Any holds if one of the conditions does. It may define a helper of the given name.
func (r *Rule) Any(name string, conditions ...Condition) Condition {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c Condition) bool { return c.Never })
	switch {
	case len(conditions) == 0:
		return Constant(false)
	case slices.ContainsFunc(conditions, Condition.Always):
		return Constant(true)
	case len(conditions) == 1:
		return conditions[0]
	}
	return r.Named(name, conditions...)
}

// Not holds if the condition doesn't. It may define a helper of the given name.
func (r *Rule) Not(name string, c Condition) Condition {
	if c.Never || c.Always() {
		return Constant(c.Never)
	}
	if c.Negation == "" {
		c = r.Named(name, c)
	}
	return Condition{Lines: []string{c.Negation}, Negation: c.Lines[0]}
}

// Named moves alternatives into a helper. The variables of loops that they use become its parameters.
func (r *Rule) Named(name string, alternatives ...Condition) Condition {
	var all []string
	for _, c := range alternatives {
		all = append(all, c.Lines...)
	}
	parameters := slices.DeleteFunc(slices.Clone(r.InScope), func(variable string) bool { return !Uses(strings.Join(all, "\n"), variable) })
	signature := func(lines []string) string {
		if len(parameters) == 0 {
			return ""
		}
		used := slices.Clone(parameters)
		for i, variable := range used {
			if !Uses(strings.Join(lines, "\n"), variable) {
				used[i] = "_"
			}
		}
		return Call("", used...)
	}
	var definitions []string
	for _, c := range alternatives {
		definitions = append(definitions, signature(c.Lines)+body(c.Lines, ""))
	}
	return Test(r.policy.define(name, slices.Compact(definitions)...)+signature(all), alternatives[0].Examples...)
}

// Exists holds if the field is there, even if it is false.
func (r Ref) Exists() Condition {
	if r.Type.IsKnown() && !r.Type.IsBoolean() {
		return Test(r.String(), Example{Path: r.Path})
	}
	return Condition{Lines: []string{r.Or("null") + " != null"}, Negation: r.Or("null") + " == null", Examples: []Example{{Path: r.Path}}}
}

// Missing is the opposite of Exists.
func (r Ref) Missing() Condition { return Line(r.Exists().Negation) }

// alwaysPresent is true of the parts of the input that Podtide fills in.
func (r Ref) alwaysPresent() bool {
	return r.Base == Request.Base || r.String() == "input.namespace.name" || r.String() == "input.object.apiVersion"
}

// line returns a condition on this value. `not` negates it only if the value is never missing.
func (r Ref) line(code string, example any) Condition {
	if r.alwaysPresent() {
		return Test(code, Example{r.Path, example})
	}
	return Line(code, Example{r.Path, example})
}

// Equals holds if the field is there and has the value.
func (r Ref) Equals(value any) Condition {
	c := Line(r.String()+" == "+Quote(value), Example{r.Path, value})
	if c.Facts = c.Examples; r.alwaysPresent() {
		c.Negation = r.String() + " != " + Quote(value)
	}
	return c
}

// In holds if the field is there and has one of the values.
func (r Ref) In(values []string) Condition {
	switch len(values) {
	case 0:
		return Constant(false)
	case 1:
		return r.Equals(values[0])
	}
	return r.line(r.String()+" in {"+strings.Trim(Quote(values), "[]")+"}", values[0])
}

// Like holds if text matches a pattern in which * and ? are wildcards. The text must not be null.
func (r Ref) Like(pattern string) Condition {
	inner, example := strings.Trim(pattern, "*"), Instance(pattern)
	switch {
	case !strings.ContainsAny(pattern, "*?"):
		return r.Equals(pattern)
	case inner == "" || strings.ContainsAny(inner, "*?"):
		return r.line(Call("imported.like", r.String(), Quote(pattern)), example)
	case strings.HasPrefix(pattern, inner):
		return r.line(Call("startswith", r.String(), Quote(inner)), example)
	case strings.HasSuffix(pattern, inner):
		return r.line(Call("endswith", r.String(), Quote(inner)), example)
	}
	return r.line(Call("contains", r.String(), Quote(inner)), example)
}

// Instance returns some text that a pattern matches.
func Instance(pattern string) string {
	return strings.NewReplacer("*", "example", "?", "x").Replace(pattern)
}

// LikeAny holds if text matches one of the patterns. Several become a setting of the given name.
func (r *Rule) LikeAny(text Ref, name string, patterns []string) Condition {
	if len(patterns) == 1 {
		return text.Like(patterns[0])
	}
	setting, example := r.Setting(name, patterns), Instance(patterns[0])
	if strings.ContainsAny(strings.Join(patterns, ""), "*?") {
		return text.line(Call("imported.like_any", text.String(), setting), example)
	}
	return text.line(text.String()+" in "+setting, example)
}

// Selects holds if labels match a selector.
func (r *Rule) Selects(labels Ref, selector *metav1.LabelSelector) Condition {
	if selector == nil {
		return Constant(true)
	}
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		r.Refuse("its label selector has a wildcard or is not valid: %v", err)
	}
	var all []Condition
	read := func(key string) Ref {
		label := labels.Field(key)
		if r.Read(label.Path); r.Kind.IsNamespace() && labels.Base == Namespace.Base {
			r.Read(Path{"object", "metadata", "labels", key})
		}
		return label
	}
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, read(key).Equals(selector.MatchLabels[key]))
	}
	for _, requirement := range selector.MatchExpressions {
		switch label := read(requirement.Key); requirement.Operator {
		case metav1.LabelSelectorOpIn:
			all = append(all, label.In(requirement.Values))
		case metav1.LabelSelectorOpNotIn:
			all = append(all, r.Not(requirement.Key[strings.LastIndex(requirement.Key, "/")+1:]+" is excluded", label.In(requirement.Values)))
		case metav1.LabelSelectorOpExists:
			all = append(all, label.Exists())
		case metav1.LabelSelectorOpDoesNotExist:
			all = append(all, label.Missing())
		}
	}
	return All(all...)
}
