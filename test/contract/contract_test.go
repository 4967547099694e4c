// Package contract fails when something that a release made public is gone. README.md says how to record a release.
package contract

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var record = flag.String("record", "", "write this checkout's public names to released/NAME.txt")

const root = "../.."

// names is a set of lines. The first word of each is its kind, such as flag or metric.
type names map[string]bool

func (n names) add(words ...string) { n[strings.Join(words, " ")] = true }

func (n names) sorted() []string { return slices.Sorted(maps.Keys(n)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// current reads the public names from the program and its source, wherever under internal they are defined.
var current = sync.OnceValue(func() names {
	n, source := names{}, loadSource()
	n.addCommands()
	n.addMetrics()
	n.addRegoInput()
	n.addCRDs()
	n.addChartValues()
	n.addGoExports(source)
	n.addJSONOutput(source)
	n.addLiterals(source)
	return n
})

func releases(t *testing.T) map[string]names {
	all := map[string]names{}
	for _, path := range must(filepath.Glob("released/*.txt")) {
		released := names{}
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			released.add(strings.TrimSpace(line))
		}
		all[strings.TrimSuffix(filepath.Base(path), ".txt")] = released
	}
	if len(all) == 0 {
		t.Fatal("released/ lists no release")
	}
	return all
}

func TestEveryReleasedNameIsStillThere(t *testing.T) {
	if *record != "" {
		if err := os.WriteFile(filepath.Join("released", *record+".txt"), []byte(strings.Join(current().sorted(), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for release, released := range releases(t) {
		if found := breakingChanges(released, current()); len(found) > 0 {
			t.Errorf("these changes break users of release %s; keep the old name, and add a new one beside it:\n%s", release, strings.Join(found, "\n"))
		}
	}
}
