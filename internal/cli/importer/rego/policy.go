// Package rego builds the Podtide policies that stand for other engines' mutations, and writes them for people to read.
package rego

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/policy"
)

// Policy is the translation of one Kyverno policy or Gatekeeper mutator.
type Policy struct {
	Source      manifest.Document
	Description string
	Rules       []*Rule
	Refusals    []Refusal
	// Warnings are about rules that are imported.
	Warnings []string

	helpers  []helper
	settings map[string]any
}

// Refusal is a rule, or with no name a whole policy, that is not imported.
type Refusal struct {
	Rule string
	// Field is the rule's path in the source.
	Field  string
	Reason error
}

type helper struct {
	name string
	// definitions each follow the name.
	definitions []string
}

// NewRule starts a translation. It joins the policy only once Keep is called.
func (p *Policy) NewRule(name string, kind Kind) *Rule {
	return &Rule{Name: name, Kind: kind, policy: p}
}

// Keep adds the translations of one rule for its kinds, or refuses them all.
func (p *Policy) Keep(name, field string, rules []*Rule) {
	for _, rule := range rules {
		rule.Field = field
		for _, earlier := range p.Rules {
			if changed := earlier.Feeds(rule.Effects); changed != nil && earlier.Kind.Kind == rule.Kind.Kind && !rule.changesNothing() && !Exclusive(earlier, rule) {
				rule.Refuse("it depends on the order of the rules, since rule %s changes %q before it; join them into one", earlier.Name, changed.String())
			}
		}
		if rule.Refusal != nil {
			p.Refuse(name, field, rule.Refusal)
			return
		}
	}
	if rules = slices.DeleteFunc(slices.Clone(rules), (*Rule).changesNothing); len(rules) == 0 {
		p.Refuse(name, field, errors.New("it would change nothing that Podtide sees, which is new pods, and other objects when they are created or updated"))
	}
	p.Rules = append(p.Rules, rules...)
}

// Refuse records why a rule is not imported.
func (p *Policy) Refuse(name, field string, reason error) {
	p.Refusals = append(p.Refusals, Refusal{name, field, reason})
}

// Title names the source, as in ClusterPolicy add-labels.
func (p *Policy) Title() string {
	return p.Source.GVK.Kind + " " + strings.TrimPrefix(p.Source.Namespace+"/"+p.Source.Name, "/")
}

// Kinds lists the kinds that the policy sees.
func (p *Policy) Kinds() (names []string) {
	for _, rule := range p.Rules {
		names = append(names, rule.Kind.String())
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

var capital = regexp.MustCompile(`\b[A-Z]`)

// Decode fills a struct from a part of a source. A field that the struct lacks is an error, since it may change the meaning.
func Decode(encoded []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		return fmt.Errorf("%s has a value of the wrong type; check its indentation and quotes", strings.TrimSpace("the field "+capital.ReplaceAllStringFunc(mismatch.Field, strings.ToLower)))
	}
	if err == nil {
		return nil
	}
	if field, isUnknown := strings.CutPrefix(err.Error(), "json: unknown field "); isUnknown {
		return fmt.Errorf("the field %s has no translation", field)
	}
	return errors.New("it is empty or malformed")
}

var reserved = append(strings.Fields("defaults overrides warn deny settings imported entry key index found i j k"), slices.Collect(maps.Values(variables))...)

// define adds a helper, unless the policy has an equal one, and returns its name.
func (p *Policy) define(name string, definitions ...string) string {
	if i := slices.IndexFunc(p.helpers, func(h helper) bool { return slices.Equal(h.definitions, definitions) }); i >= 0 {
		return p.helpers[i].name
	}
	name = strings.ReplaceAll(Identifier(name), partSuffix, "patch")
	if slices.Contains(reserved, strings.TrimRight(name, "_0123456789")) || policy.IsKeyword(name) || policy.IsFunction(name) ||
		slices.ContainsFunc([]string{"test_", "todo_", "get_", "list_"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		name = "the_" + name
	}
	name = Unique(name, func(name string) bool {
		return slices.ContainsFunc(p.helpers, func(h helper) bool { return h.name == name })
	})
	p.helpers = append(p.helpers, helper{name, definitions})
	return name
}

func (p *Policy) setting(name string, value any) string {
	if p.settings == nil {
		p.settings = map[string]any{}
	}
	name = Unique(Identifier(name), func(name string) bool {
		earlier, taken := p.settings[name]
		return name == "required" || policy.IsKeyword(name) || taken && Quote(earlier) != Quote(value)
	})
	p.settings[name] = value
	return "settings." + name
}

// Write returns the policy's Rego under a package name, and its settings.
func (p *Policy) Write(name string) (source []byte, settings map[string]any, err error) {
	code := strings.Join(slices.Concat(p.ruleSet("defaults", true), p.ruleSet("overrides", false)), "\n\n")
	// A helper only refers to earlier ones. Those of a refused rule are left out.
	var helpers string
	for _, h := range slices.Backward(p.helpers) {
		if Uses(withoutComments(code)+helpers, h.name) {
			helpers = "\n\n" + h.name + strings.Join(h.definitions, "\n\n"+h.name) + helpers
		}
	}
	used := withoutComments(code) + helpers
	// Neither source lets an object's author opt out.
	settings = map[string]any{"required": true}
	for key, value := range p.settings {
		if Uses(used, "settings."+key) {
			settings[key] = value
		}
	}
	parts := []string{p.metadata() + "package podtide.policies." + name}
	if Uses(used, "imported") {
		parts = append(parts, "import data.podtide.lib.imported")
	}
	if len(settings) > 1 {
		// Regal 0.39 doesn't apply its exception for the settings to a name with a zero.
		if parts = append(parts, "settings := data.settings."+name); strings.Contains(name, "0") {
			parts[len(parts)-1] = "# regal ignore:unresolved-reference\n" + parts[len(parts)-1]
		}
	}
	source, err = policy.Format(name+".rego", []byte(strings.Join(append(parts, wrap(code+helpers)), "\n\n")+"\n"))
	return source, settings, err
}

func withoutComments(code string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(code, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") }), "\n") + "\n"
}

func (p *Policy) metadata() string {
	text := "# METADATA\n# title: " + Quote(printable(p.Title())) + "\n"
	// A comment that starts with that word would begin another block.
	if words := strings.Fields(strings.ReplaceAll(printable(p.Description), "METADATA", "metadata")); len(words) > 0 {
		text += "# description: >-\n"
		line := "#  "
		for _, word := range words {
			if len(line)+len(word) > lineWidth && line != "#  " {
				text, line = text+line+"\n", "#  "
			}
			line += " " + word
		}
		text += line + "\n"
	}
	if list := strings.Join(p.Kinds(), ", "); len(list) < lineWidth {
		return text + "# custom:\n#   kinds: [" + list + "]\n"
	}
	return text + "# custom:\n#   kinds:\n#     - " + strings.Join(p.Kinds(), "\n#     - ") + "\n"
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// ruleSet writes the definitions of defaults or overrides. Kinds whose translations are equal share one.
func (p *Policy) ruleSet(set string, isDefault bool) []string {
	type definition struct {
		rule, note, head string
		lines            []string
		kinds            []Kind
	}
	var definitions []*definition
	for _, rule := range p.Rules {
		when := rule.When
		if len(when.Lines) > 2 && len(rule.changes) > 1 {
			when = rule.Named(strings.TrimSpace(rule.Name+" applies"), when)
		}
		for _, change := range rule.changes {
			if change.IsDefault != isDefault {
				continue
			}
			head := set + " contains "
			var keys []string
			fragment, parts := layoutDeep(withKeyVariables(p.withSettings(change.Fragment, "", ""), "key", &keys), len(head), 0)
			head += fragment
			lines := slices.Concat(when.Lines, change.When.Lines, keys, parts)
			i := slices.IndexFunc(definitions, func(d *definition) bool { return d.rule == rule.Name && d.head == head && slices.Equal(d.lines, lines) })
			if i < 0 {
				i, definitions = len(definitions), append(definitions, &definition{rule: rule.Name, note: rule.Note, head: head, lines: lines})
			}
			definitions[i].kinds = append(definitions[i].kinds, rule.Kind)
		}
	}
	written := make([]string, len(definitions))
	for i, d := range definitions {
		if d.rule != "" && (i == 0 || definitions[i-1].rule != d.rule) {
			written[i] = "# From the rule " + printable(d.rule) + ".\n"
		}
		if d.note != "" && (i == 0 || definitions[i-1].note != d.note) {
			written[i] += "# " + d.note + "\n"
		}
		written[i] += d.head + body(slices.Concat(p.kindCheck(d.kinds), d.lines), d.head)
	}
	return written
}

// kindCheck returns the line, if any, that keeps a definition to some of the policy's kinds.
func (p *Policy) kindCheck(among []Kind) []string {
	var names, qualified []string
	for _, kind := range among {
		names, qualified = append(names, kind.Kind.Kind), append(qualified, kind.String())
	}
	names, qualified = slices.Compact(slices.Sorted(slices.Values(names))), slices.Compact(slices.Sorted(slices.Values(qualified)))
	if len(qualified) == len(p.Kinds()) {
		return nil
	}
	// Two groups may each have a kind of one name.
	if slices.ContainsFunc(p.Rules, func(r *Rule) bool {
		return slices.Contains(names, r.Kind.Kind.Kind) && !slices.Contains(qualified, r.Kind.String())
	}) {
		return Ref{Base: "imported.kind(input.object)"}.In(qualified).Lines
	}
	return among[0].Object().Field("kind").In(names).Lines
}
