package soak

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

var breakGuards = flag.Bool("guards", false, "break each guard in turn, and check that a promise is then found broken")

// guard is code that keeps a promise. A comment "//chaos:guard NAME" marks it in the product, wherever it is moved.
type guard struct {
	name string
	off  sabotage
	// needs is part of a fault that the run must have.
	needs  string
	breaks promise
}

var guards = []guard{
	{"a booting machine counts as capacity", skipped, "", noDouble},
	{"a launch with no reply is retried", always, "lose replies", noDouble},
	{"a Node is deleted only after its machine", returns("true, nil"), "", noLeak},
	{"a sleeping workload keeps its saved count", never, "", countsKept},
	{"a drain evicts and never deletes", returns(`"", client.IgnoreNotFound($0.Client.Delete($1, $3))`), "", budgetKept},
	{"a drain that stops uncordons its node", skipped, "", noCordon},
	{"a timestamp from the future is reset", never, "step the clock by -", noCordon},
	{"an offering with no capacity is backed off", never, "run out of capacity", podsRun},
	{"a node stays if its pods fit nowhere else", never, "", atRest},
	{"a leader stops once its Lease may have expired", never, "from its Lease", oneLeader},
	{"launches that do not help are backed off", always, "reject pods", fewLaunches},
	{"a machine is judged by its live Node", returns("false"), "leave a dead Node", noFalseRepair},
	{"an expired certificate is replaced", always, "webhook down: true", shaped},
	{"a revision is tested before it is served", never, "with a failing test", shaped},
	{"pods go only to a scheduler that is alive", returns("true"), "stop the scheduler", shaped},
}

// Breaking the guards takes too long for every change, but a change that loses one should hear of it at once.
func TestEachGuardIsMarkedOnce(t *testing.T) { overlay(t) }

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
