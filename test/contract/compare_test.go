package contract

import (
	"slices"
	"strings"
	"testing"
)

// These keywords mark the lines that describe a field's validation rather than its type.
const (
	// requires names a field that its parent must have. Unlike other lines, it may be removed but not added.
	requires = "requires"
	// allows names a value of an enum.
	allows = "allows"
	// anyValue says that a string has no enum.
	anyValue = "allows-any"
)

// breakingChanges lists what a user of the release could no longer do.
func breakingChanges(released, now names) (found []string) {
	outputs := matchOutputs(released, now)
	for _, line := range released.sorted() {
		field, _, isEnum := strings.Cut(line, " "+allows+" ")
		switch {
		case strings.Contains(line, " "+requires+" "), isEnum && now[field+" "+anyValue]:
		case !now[outputs.rename(line)]:
			found = append(found, "gone or changed: "+line)
		}
	}
	for _, line := range now.sorted() {
		if parent, _, isRequired := strings.Cut(line, " "+requires+" "); isRequired && !released[line] && released[parent+" object"] {
			found = append(found, "newly required: "+line)
		}
	}
	return found
}

func namesOf(lines ...string) names {
	n := names{}
	for _, line := range lines {
		n.add(line)
	}
	return n
}

func TestWhatCountsAsABreakingChange(t *testing.T) {
	const spec = "crd Schedule/v1 .spec"
	for name, test := range map[string]struct {
		released, now []string
		broken        bool
	}{
		"a name is added":                   {[]string{"route /a"}, []string{"route /a", "route /b"}, false},
		"a name is gone":                    {[]string{"route /a"}, []string{"route /b"}, true},
		"a type changes":                    {[]string{spec + ".size integer"}, []string{spec + ".size string"}, true},
		"an old object needs a new field":   {[]string{spec + " object"}, []string{spec + " object", spec + " requires zone"}, true},
		"a new object needs a field":        {[]string{spec + " object"}, []string{spec + " object", spec + ".idle object", spec + ".idle requires after"}, false},
		"a field becomes optional":          {[]string{spec + " object", spec + " requires zone"}, []string{spec + " object"}, false},
		"an enum loses a value":             {[]string{spec + ".mode allows a", spec + ".mode allows b"}, []string{spec + ".mode allows a"}, true},
		"an enum becomes a free string":     {[]string{spec + ".mode allows a"}, []string{spec + ".mode allows-any"}, false},
		"a free string becomes an enum":     {[]string{spec + ".mode allows-any"}, []string{spec + ".mode allows a"}, true},
		"a command's file is renamed":       {[]string{"json plan .a string", "json plan .b string"}, []string{"json forecast .a string", "json forecast .b string"}, false},
		"a key moves to another's document": {[]string{"json plan .a string", "json plan .b string"}, []string{"json plan .a string", "json status .b string"}, true},
	} {
		if found := breakingChanges(namesOf(test.released...), namesOf(test.now...)); len(found) > 0 != test.broken {
			t.Errorf("%s: got %q", name, found)
		}
	}
}

// If the code that collects one kind of name found nothing, no loss of that kind would ever be reported.
func TestEachKindIsRecordedAndItsLossIsNoticed(t *testing.T) {
	for release, released := range releases(t) {
		for _, kind := range []string{"command", "flag", "json", "crd", "chart", "metric", "label", "route", "rego", "go"} {
			without := namesOf(slices.DeleteFunc(current().sorted(), func(line string) bool { return strings.HasPrefix(line, kind+" ") })...)
			if len(breakingChanges(released, without)) <= len(breakingChanges(released, current())) {
				t.Errorf("release %s: losing every %s goes unnoticed", release, kind)
			}
		}
	}
}
