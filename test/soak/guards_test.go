package soak

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var breakGuards = flag.Bool("guards", false, "break each guard in turn, and check that a promise is then found broken")

// brokenGuard names, in Podtide's environment, the one guard that is off. So one build serves them all.
const brokenGuard = "PODTIDE_SOAK_BROKEN_GUARD"

// guard is a line of the product that keeps a promise. In with, BROKEN is true while the guard is off and LINE is the line's text.
type guard struct {
	name, file, line, with string
	// needs is part of a fault that the run must have.
	needs  string
	breaks promise
}

var guards = []guard{
	{"a booting machine counts as room", "internal/planner/nodes.go",
		"n.stage != unready && n.stage != leaving", "LINE && !(BROKEN && n.stage == starting)", "", noDouble},
	{"a launch with no reply is asked again", "controllers/nodes/start.go",
		"cloud.IsRefusal(err)", "LINE || BROKEN", "lose replies", noDouble},
	{"a Node goes only after its machine", "controllers/nodes/end.go",
		"if ended, err = l.terminate(", "if BROKEN { return true, l.deleteNodes(ctx, l.request) }; LINE", "", noLeak},
	{"a sleeping workload keeps its saved count", "internal/workload/settle.go",
		"if !s.moved()", "LINE && !BROKEN", "", countsKept},
	{"a drain evicts and never deletes", "internal/drain/drain.go",
		"err = d.Evict(", `if BROKEN { return "", client.IgnoreNotFound(d.Client.Delete(ctx, pod)) }; LINE`, "", budgetKept},
	{"a drain that stops lifts its cordon", "internal/planner/marks.go",
		"node.Spec.Unschedulable = false", "LINE || BROKEN", "", noCordon},
	{"a mark from the future is dated anew", "internal/planner/marks.go",
		"if t.After(limit)", "LINE && !BROKEN", "step the clock by -", noCordon},
	{"an offering with no capacity is set aside", "internal/planner/offers.go",
		"failure.SetAsideUntil.After(s.now)", "LINE && !BROKEN", "run out of capacity", podsRun},
	{"a node stays if its pods fit nowhere else", "internal/planner/shrink.go",
		"len(k.move(d.pods)) > 0 || !k.isSafe(&d)", "(LINE) && !BROKEN", "", atRest},
	{"a leader stops once its Lease may have expired", "internal/lease/lease.go",
		"!f.until.IsZero() && (now.After", "!BROKEN && LINE", "from its Lease", oneLeader},
	{"launches that do not help are backed off", "internal/planner/backoff.go",
		"if doublings < 0", "LINE || BROKEN", "reject pods", fewLaunches},
	{"a machine is judged by its live Node", "internal/planner/pairing.go",
		"compareBools(isSilent(a), isSilent(b))", "compareBools(isSilent(a) && !BROKEN, isSilent(b) && !BROKEN)", "leave a dead Node", noFalseRepair},
	{"an expired certificate is replaced", "webhook/keeper.go",
		"case delegated && shared == nil", `LINE || BROKEN && shared == nil && secret.ResourceVersion != ""`, "webhook down: true", shaped},
	{"a revision is tested before it is served", "internal/revision/follower.go",
		"len(snapshot.Files.Content) > 0", "LINE && !BROKEN", "with a failing test", shaped},
	{"pods go only to a scheduler that is alive", "internal/facts/facts.go",
		"IsHeld(&lease, s.now())", "LINE || BROKEN", "stop the scheduler", shaped},
}

// Breaking the guards takes too long for every change, but a change that loses one should hear of it at once.
func TestEachGuardIsOnceInItsFile(t *testing.T) { overlay(t) }

func TestBreakingAGuardBreaksAPromise(t *testing.T) {
	if !*breakGuards {
		t.Skip("make soak-guards runs this")
	}
	podtide, turns := build(t, "-overlay", overlay(t)), make(chan struct{}, *sandboxes)
	var running sync.WaitGroup
	for _, g := range guards {
		running.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			t.Run(g.name, func(t *testing.T) { g.check(t, podtide) })
		})
	}
	running.Wait()
}

// check tries a few seeds, since not every run comes to need every guard.
func (g guard) check(t *testing.T, podtide string) {
	const tries = 24
	var s *site
	for seed, tried := everyFault+1, 0; tried < tries; seed++ {
		scenario := draw(seed)
		if !strings.Contains(fmt.Sprint(scenario.faults), g.needs) {
			continue
		}
		// Other faults would only slow the run.
		scenario.faults = slices.DeleteFunc(scenario.faults, func(fault step) bool { return g.needs == "" || !strings.Contains(fault.String(), g.needs) })
		if tried++; s == nil {
			s = newSite(t, t, podtide, brokenGuard+"="+g.name)
		}
		result := s.play(t.Context(), scenario, *patience)
		if len(result.breaches) == 0 {
			continue
		}
		s.close(false)
		s = nil
		if at := slices.IndexFunc(result.breaches, func(b breach) bool { return b.promise == g.breaks }); at >= 0 {
			t.Logf("run %d, seed %d, broke %q: %s", tried, seed, g.breaks, result.breaches[at].detail)
			return
		}
		t.Logf("another promise broke first: %s", result)
	}
	t.Errorf("%d runs without this guard never broke %q", tries, g.breaks)
}

// overlay writes the changed files, and returns the file that tells go build to use them.
func overlay(t *testing.T) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	sources := map[string]string{}
	for _, g := range guards {
		path, err := filepath.Abs(filepath.Join("..", "..", g.file))
		must(err)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			must(err)
			sources[path] = string(source)
		}
		if count := strings.Count(sources[path], g.line); count != 1 {
			t.Fatalf("%s has %q %d times, not once; bring the guard %q up to date", g.file, g.line, count, g.name)
		}
		with := strings.NewReplacer("LINE", g.line, "BROKEN", fmt.Sprintf("(brokenGuard == %q)", g.name)).Replace(g.with)
		sources[path] = strings.Replace(sources[path], g.line, with, 1)
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.PackageClauseOnly)
		must(err)
		sources[filepath.Join(filepath.Dir(path), "broken.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar brokenGuard = os.Getenv(%q)\n", file.Name, brokenGuard)
	}
	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(os.WriteFile(replace[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(err)
	path := filepath.Join(dir, "overlay.json")
	must(os.WriteFile(path, encoded, 0o600))
	return path
}
