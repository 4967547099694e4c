package kyverno

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/podtide/podtide/internal/cli/importer/rego"
)

// anchor is what comes before the name in a key such as +(name).
type anchor string

const (
	noAnchor        anchor = ""
	conditionAnchor anchor = "("
	globalAnchor    anchor = "<("
	addAnchor       anchor = "+("
)

var anchored = regexp.MustCompile(`^\s*([+<=X^]?\()(.+)\)\s*$`)

func parseAnchor(key string) (anchor, string) {
	if match := anchored.FindStringSubmatch(key); match != nil {
		return anchor(match[1]), match[2]
	}
	return noAnchor, key
}

// firstAnchor returns a key anywhere in a pattern that has one of the anchors, or "". Kyverno counts a value such as "(x)" too.
func firstAnchor(pattern any, anchors ...anchor) string {
	var children []any
	switch pattern := pattern.(type) {
	case string:
		if found, _ := parseAnchor(pattern); found != addAnchor && slices.Contains(anchors, found) {
			return pattern
		}
	case []any:
		children = pattern
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(pattern)) {
			if found, _ := parseAnchor(key); slices.Contains(anchors, found) {
				return key
			}
			children = append(children, pattern[key])
		}
	}
	for _, child := range children {
		if found := firstAnchor(child, anchors...); found != "" {
			return found
		}
	}
	return ""
}

func hasAnchor(pattern any, anchors ...anchor) bool { return firstAnchor(pattern, anchors...) != "" }

func hasAnchorInList(pattern any) bool {
	if fields, isObject := pattern.(map[string]any); isObject {
		return slices.ContainsFunc(slices.Collect(maps.Values(fields)), hasAnchorInList)
	}
	_, isList := pattern.([]any)
	return isList && hasAnchor(pattern, conditionAnchor, globalAnchor, addAnchor)
}

// someEntry translates a list's entry that has global anchors. One entry of the list must match them all.
func (t *translator) someEntry(pattern map[string]any, list place) rego.Condition {
	defer t.Scope()()
	index, entry := t.Index(), list.Entry(t.Variable(list.Path))
	t.Read(entry.Path.With(rego.Presence))
	m := t.mergeObject(pattern, list.entry(entry))
	if m.overrides != nil || hasAnchor(pattern, conditionAnchor, addAnchor) || hasAnchorInList(pattern) {
		t.Refuse("an entry of %s that has a global anchor must have nothing else, since Kyverno drops it", list.Path)
	}
	matches := rego.All(rego.Loop(index, entry, list.String()), m.global)
	// A custom resource's list may be empty, and then Kyverno finds no entry that fails.
	if !t.Kind.BuiltIn {
		return t.Named("has matching "+entry.Base, matches, rego.Line(list.String()+" == []"))
	}
	_, name := parseAnchor(firstAnchor(pattern, globalAnchor))
	return t.Named("has "+entry.Base+" with "+name, matches)
}

var integerTest = regexp.MustCompile(`^(>=|<=|>|<|!)? *(0|-?[1-9]\d{0,14})$`)

// anchorHolds translates the test of a conditional or global anchor.
func (t *translator) anchorHolds(field rego.Ref, pattern any) rego.Condition {
	t.Read(field.Path)
	var text string
	switch pattern := pattern.(type) {
	case map[string]any:
		if len(pattern) == 0 && field.Type.IsObject() {
			return field.Exists()
		}
	case bool, json.Number:
		text = fmt.Sprint(pattern)
	case string:
		text, _ = t.substitute(pattern).constant.(string)
	}
	if text == "" || field.Type.IsKnown() && !field.Type.IsScalar() {
		t.Refuse("the anchor on %s has a translation only if it tests a single value against text that is written out", field.Path)
		return rego.Condition{}
	}
	var alternatives []rego.Condition
	for alternative := range strings.SplitSeq(text, "|") {
		var all []rego.Condition
		for test := range strings.SplitSeq(alternative, "&") {
			all = append(all, t.passesTest(field, strings.Trim(test, " ")))
		}
		alternatives = append(alternatives, rego.All(all...))
	}
	// The variables of anchors' loops are not in scope for anything else.
	defer t.Scope()()
	if field.Base != "input.object" && !slices.Contains(t.InScope, field.Base) {
		t.InScope = append(t.InScope, field.Base)
	}
	return t.Any(field.Path[len(field.Path)-1]+" matches", alternatives...)
}

func (t *translator) passesTest(field rego.Ref, test string) rego.Condition {
	if match := integerTest.FindStringSubmatch(test); match != nil && field.Type.IsNumber() {
		operator := cmp.Or(map[string]string{"": "==", "!": "!="}[match[1]], match[1])
		limit, _ := json.Number(match[2]).Int64()
		return rego.Line(field.String()+" "+operator+" "+match[2], rego.Example{Path: field.Path, Value: limit + map[string]int64{">": 1, "<": -1, "!": 1}[match[1]]})
	}
	pattern, negated := strings.CutPrefix(test, "!")
	pattern = strings.TrimSpace(pattern)
	switch {
	case pattern == "" || isAmount(pattern) || numberRange.MatchString(test) || strings.ContainsAny(test[:1], "<>"), negated && !field.Type.IsString():
		t.Refuse("Kyverno may compare %.80q as a quantity, a duration or a range, which has no translation here", test)
		return rego.Condition{}
	case pattern == "*" && !negated && field.Type.IsScalar():
		return field.Exists()
	case negated:
		return rego.Line(rego.Call("imported.unlike", field.String(), rego.Quote(pattern)), rego.Example{Path: field.Path})
	case field.Type.IsBoolean() && (pattern == "true" || pattern == "false"):
		return field.Equals(pattern == "true")
	case field.Type.IsString():
		return field.Like(pattern)
	}
	return rego.Line(rego.Call("imported.fits", field.String(), rego.Quote(pattern)), rego.Example{Path: field.Path, Value: rego.Instance(pattern)})
}
