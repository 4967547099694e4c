package rego

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/podtide/podtide/internal/mutation/patch"
)

// Rule is the translation of one rule of a source, for one kind.
type Rule struct {
	Effects
	// Name is empty if the source has a single rule, as a Gatekeeper mutator does.
	Name string
	// Field is the rule's path in the source.
	Field string
	Kind  Kind
	// Note, if set, is a sentence for the comment above the rule, and Prefix starts the names of its values.
	Note, Prefix string
	// When must hold for any of the rule's changes.
	When Condition
	// Examples add to those of the conditions.
	Examples []Example
	// InScope are the variables of the loops around what is being translated.
	InScope []string
	// Refusal is the first reason why the rule can't be translated. The translation goes on, and is thrown away.
	Refusal error

	policy  *Policy
	changes []Change
	locals  []string
}

// Change is a fragment, with the loops and conditions that it needs.
type Change struct {
	Fragment Node
	// IsDefault says that it only fills in what the object lacks.
	IsDefault bool
	When      Condition
}

// Under moves changes into a field.
func Under(field Field, changes []Change) []Change {
	moved := slices.Clone(changes)
	for i := range moved {
		field.Value = moved[i].Fragment
		moved[i].Fragment = Object{field}
	}
	return moved
}

// Given puts a condition before those of some changes.
func Given(condition Condition, changes []Change) []Change {
	guarded := slices.Clone(changes)
	for i := range guarded {
		guarded[i].When = All(condition, guarded[i].When)
	}
	return guarded
}

// Refuse records why the rule can't be translated.
func (r *Rule) Refuse(format string, args ...any) {
	if r.Refusal == nil {
		r.Refusal = fmt.Errorf(format, args...)
	}
}

// Add adds changes whose fragments start at the top of the object.
func (r *Rule) Add(changes ...Change) {
	for _, change := range changes {
		if key := reservedKey(change.Fragment); key != "" {
			r.Refuse("it writes the key %s, which Podtide reads as a directive", key)
		}
		fields, _ := byField(change.Fragment, r.Kind.Type, false).(Object)
		for i, field := range fields {
			// A CRD may mark any object as one to take as a whole.
			if inside, isObject := field.Value.(Object); isObject && !r.Kind.BuiltIn && field.Name != "metadata" && !inside.isDirective() {
				fields[i].Value = Directive(patch.MergeFields, inside)
			}
		}
		if change.Fragment = fields; !change.When.Never && len(fields) > 0 {
			r.add(change)
		}
	}
}

// add joins a change to the last one, if they have the same conditions and set different fields.
func (r *Rule) add(change Change) {
	r.Examples = append(r.Examples, change.When.Examples...)
	if n := len(r.changes) - 1; n >= 0 && r.changes[n].IsDefault == change.IsDefault && slices.Equal(r.changes[n].When.Lines, change.When.Lines) {
		if both := join(r.changes[n].Fragment, change.Fragment); both != nil {
			r.changes[n].Fragment = both
			return
		}
	}
	r.changes = append(r.changes, change)
}

// changesNothing reports whether the rule has no effect on any object of its kind.
func (r *Rule) changesNothing() bool { return r.When.Never || len(r.changes) == 0 }

// Setting adds a setting, and returns the reference to it.
func (r *Rule) Setting(name string, value any) string { return r.policy.setting(name, value) }

// Value defines a helper that holds a value, and returns its name.
func (r *Rule) Value(name, code string) string {
	return r.policy.define(r.Prefix+" "+name, " := "+code)
}

// variables are the names of loops' variables, by the name of the list. Helpers keep clear of them.
var variables = map[string]string{
	"containers": "container", "initContainers": "container", "ephemeralContainers": "container", "volumes": "volume", "volumeMounts": "mount",
	"env": "variable", "ports": "port", "rules": "rule", "hosts": "host", "tolerations": "toleration", "groups": "group",
}

// Variable names the variable of a new loop over a list.
func (r *Rule) Variable(list Path) string {
	name := "entry"
	if len(list) > 0 && variables[list[len(list)-1]] != "" {
		name = variables[list[len(list)-1]]
	}
	return r.local(name)
}

// Index names the index of a new loop.
func (r *Rule) Index() string {
	for _, name := range []string{"i", "j"} {
		if !slices.Contains(r.locals, name) {
			return r.local(name)
		}
	}
	return r.local("k")
}

func (r *Rule) local(name string) string {
	name = Unique(name, func(name string) bool { return slices.Contains(r.locals, name) })
	r.locals = append(r.locals, name)
	return name
}

// Scope returns a function that frees the variables that are named from now on.
func (r *Rule) Scope() (end func()) {
	locals, inScope := len(r.locals), len(r.InScope)
	return func() { r.locals, r.InScope = r.locals[:locals], r.InScope[:inScope] }
}

// Loop binds an index and an entry to those of a list. The index is left out of the Rego if nothing uses it.
func Loop(index string, entry Ref, list string) Condition {
	return Line(fmt.Sprintf("some %s, %s in %s", index, entry.Base, list), Example{Path: entry.Path})
}

var binding = regexp.MustCompile(`^some (\w+), (\w+) in |^(\w+) := `)

// loopsLast drops repeated lines, and moves those that depend on no loop to the front.
func loopsLast(lines []string) []string {
	var first, rest, bound []string
	for _, line := range lines {
		names := binding.FindStringSubmatch(line)
		switch {
		case slices.Contains(first, line) || slices.Contains(rest, line):
		case names != nil:
			rest, bound = append(rest, line), append(bound, names[1:]...)
		case slices.ContainsFunc(bound, func(name string) bool { return name != "" && Uses(line, name) }):
			rest = append(rest, line)
		default:
			first = append(first, line)
		}
	}
	return append(first, rest...)
}

// body writes the body of a rule that has the given head.
func body(lines []string, head string) string {
	lines = loopsLast(lines)
	for i, line := range lines {
		names, list, _ := strings.Cut(line, " in ")
		index, entry, isLoop := strings.Cut(strings.TrimPrefix(names, "some "), ", ")
		if !isLoop || !strings.HasPrefix(line, "some ") {
			continue
		}
		rest := head + "\n" + strings.Join(lines[i+1:], "\n")
		switch usesIndex, usesEntry := Uses(rest, index), Uses(rest, entry); {
		case !usesIndex && !usesEntry:
			lines[i] = Call("count", list) + " > 0"
		case !usesIndex:
			lines[i] = "some " + entry + " in " + list
		case !usesEntry:
			lines[i] = "some " + index + ", _ in " + list
		}
	}
	switch {
	case len(lines) == 0:
		return ""
	case len(lines) == 1 && head == "" && len(lines[0]) < 70:
		return " if " + lines[0]
	}
	return " if {\n\t" + strings.Join(lines, "\n\t") + "\n}"
}
