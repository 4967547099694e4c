package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/internal/text"
)

// maxWarnings is how many different warnings are shown. The rest are counted.
const maxWarnings = 20

// Warnings reports what is probably a mistake, but is not refused: unknown kinds and fields, repeated keys, and unknown
// labels and annotations under podtide.io/. A warning that repeats is given once, with a count. Objects in a dump that
// a controller created are not checked: no person typed them, and they are most of a dump.
func Warnings(docs []Document) []string {
	var all warningSet
	for _, doc := range docs {
		for _, warning := range doc.warnings {
			all.addLocated(warning)
		}
		if !doc.generated {
			all.checkKindAndFields(doc)
			all.checkNamespace(doc)
			all.checkRepeatedJSONKeys(doc)
			all.checkPodtideKeys(doc)
		}
	}
	return all.lines()
}

type warningSet struct {
	// first holds the first warning of each key, up to maxWarnings, and keys holds their keys.
	first  []error
	keys   []string
	counts map[string]int
}

// add counts a warning. Finding a line is slow, so locate is called only for one that will be shown.
func (w *warningSet) add(key string, locate func() error) {
	if w.counts == nil {
		w.counts = map[string]int{}
	}
	if w.counts[key]++; w.counts[key] == 1 && len(w.first) < maxWarnings {
		w.first, w.keys = append(w.first, locate()), append(w.keys, key)
	}
}

func (w *warningSet) addLocated(warning *Error) {
	w.add(warning.Field+warning.Message, func() error { return warning })
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func (w *warningSet) addField(doc Document, path, message string) {
	w.add(listIndex.ReplaceAllString(path, "")+message, func() error { return doc.Errorf(path, "%s", message) })
}

func (w *warningSet) lines() (lines []string) {
	if len(w.counts) > len(w.first) {
		lines = append(lines, fmt.Sprintf("the input has %d different warnings; fix these first %d to see the rest", len(w.counts), len(w.first)))
	}
	for i, warning := range w.first {
		line := warning.Error()
		if more := w.counts[w.keys[i]] - 1; more > 0 {
			line += fmt.Sprintf(" (and %d more like it)", more)
		}
		lines = append(lines, line)
	}
	return lines
}

func (w *warningSet) checkKindAndFields(doc Document) {
	if doc.allFieldsKnown {
		return
	}
	if customWorkloadKinds[doc.GVK.GroupKind()] {
		w.checkCustomWorkloadFields(doc)
		return
	}
	blank, err := scheme.Scheme.New(doc.GVK)
	if err != nil {
		w.checkUnknownKind(doc)
		return
	}
	if doc.GVK.Group == v1alpha1.GroupVersion.Group {
		return // NewReader refuses what the CRD does not allow.
	}
	// An error is left for the command to report when it decodes the object.
	unknown, _ := doc.decodeStrictly(blank)
	for _, path := range unknown {
		if strings.HasPrefix(path, "status.") {
			w.add("status", func() error {
				return doc.Errorf(path, "unknown status field, so it is ignored; the cluster may be newer than this Podtide")
			})
			continue
		}
		nearest := text.Nearest(lastField(path), fieldsBeside(reflect.TypeOf(blank), path))
		if !strings.EqualFold(nearest, lastField(path)) || doc.isEmptyAt(path) { // Decode refuses the others.
			w.addUnknownField(doc, path, nearest)
		}
	}
}

func (w *warningSet) addUnknownField(doc Document, path, nearest string) {
	w.addField(doc, path, "unknown field, so it is ignored; "+didYouMean(nearest, "check its spelling and indentation"))
}

// checkUnknownKind warns of a kind that can't be another project's, because its API group is Kubernetes' own or a
// misspelling of the right one.
func (w *warningSet) checkUnknownKind(doc Document) {
	if checkSpelling(doc) != nil {
		return // NewReader refuses it.
	}
	builtInGroup := scheme.Scheme.IsGroupRegistered(doc.GVK.Group) || !strings.Contains(doc.GVK.Group, ".")
	if meant, found := servedKinds()[strings.ToLower(doc.GVK.Kind)]; found {
		if builtInGroup || text.Nearest(doc.GVK.Group, []string{meant.Group}) != "" {
			w.addField(doc, "apiVersion", fmt.Sprintf("Podtide knows no %s in %.100s; did you mean %s?", meant.Kind, doc.GVK.GroupVersion(), meant.GroupVersion()))
		}
	} else if builtInGroup {
		nearest := servedKinds()[text.Nearest(doc.GVK.Kind, slices.Sorted(maps.Keys(servedKinds())))].Kind
		w.addField(doc, "kind", fmt.Sprintf("Podtide knows no %.60s in %.100s, so the object is ignored; %s",
			doc.GVK.Kind, doc.GVK.GroupVersion(), didYouMean(nearest, "check the kind and the apiVersion")))
	}
}

// checkNamespace warns of a name such as Shop, which would silently miss the labels and the Schedule of shop.
func (w *warningSet) checkNamespace(doc Document) {
	path, name := "metadata.namespace", doc.Namespace
	if doc.GVK.Group == "" && doc.GVK.Kind == "Namespace" {
		path, name = "metadata.name", doc.Name
	}
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		w.addField(doc, path, fmt.Sprintf("%.70q is not a valid namespace; use lower-case letters, digits and -, as in team-a", name))
	}
}

func didYouMean(nearest, otherwise string) string {
	if nearest == "" {
		return otherwise
	}
	return "did you mean " + nearest + "?"
}

// checkRepeatedJSONKeys finds nothing in an object from YAML, whose repeated keys the parser has reported.
func (w *warningSet) checkRepeatedJSONKeys(doc Document) {
	if !jsontext.Value(doc.JSON).IsValid(jsontext.AllowInvalidUTF8(true)) {
		for _, warning := range repeatedKeys(doc.File, doc.tree()) {
			w.addLocated(warning)
		}
	}
}

// repeatedKeys does not use the strict YAML parser, which also reports a key that overrides a merged one.
func repeatedKeys(file string, root *yaml.Node) (warnings []*Error) {
	visit(root, func(node *yaml.Node) {
		if node.Kind != yaml.MappingNode {
			return
		}
		seen := map[string]bool{}
		for pair := range slices.Chunk(node.Content, 2) {
			name := Dereference(pair[0]).Value
			if seen[name] && !IsMergeKey(pair[0]) {
				warnings = append(warnings, errorOnLine(file, pair[0].Line, "%.60q is given twice, and only this last value counts; remove one of them", name))
			}
			seen[name] = true
		}
	})
	return warnings
}

func leftOverText(file string, root *yaml.Node) *Error {
	last := root.Line
	visit(root, func(node *yaml.Node) { last = node.Line })
	return errorOnLine(file, last, "the object ends here, and the text below it is ignored; check the indentation, or put a line with --- between objects")
}
