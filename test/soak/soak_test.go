// Package soak runs Podtide through seeded storms of faults on a real control plane. It judges each run by the simulated
// cloud's records and by watches on the cluster, never by what Podtide says of itself.
package soak

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/test/binary"
)

var (
	firstSeed = flag.Int("first", 1, "the first seed")
	seeds     = flag.Int("seeds", 1, "how many seeds to run")
	sandboxes = flag.Int("sandboxes", 1, "how many sandboxes to run side by side")
	prebuilt  = flag.String("podtide", "", "a podtide binary to test instead of building one")
	// The default outlasts the first back-off of launches, which three lost nodes in a row may bring on.
	patience = flag.Duration("patience", 5*time.Minute, "how long a cluster may take to come to rest")
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func TestEveryPromiseHoldsThroughFaults(t *testing.T) {
	podtide := *prebuilt
	if podtide == "" {
		podtide = build(t)
	}
	queue := make(chan int, *seeds)
	for i := range *seeds {
		queue <- *firstSeed + i
	}
	close(queue)

	var (
		running sync.WaitGroup
		mutex   sync.Mutex
		total   = tally{}
	)
	for range min(*sandboxes, *seeds) {
		running.Go(func() {
			var s *site
			for seed := range queue {
				// Not t.Parallel, which would run only as many at once as there are cores, though runs mostly wait.
				passed := t.Run(fmt.Sprint("seed ", seed), func(run *testing.T) {
					if s == nil {
						s = newSite(t, run, podtide)
					}
					result := s.play(run.Context(), draw(seed), *patience)
					if run.Log(result); len(result.breaches) > 0 {
						run.Errorf("the logs and the cluster's history are in %s", s.dir)
					}
					mutex.Lock()
					defer mutex.Unlock()
					total.add(result.tally)
				})
				if !passed && s != nil {
					s.close(true)
					s = nil
				}
			}
			if s != nil {
				s.close(false)
			}
		})
	}
	running.Wait()
	t.Log("in all:", total)
	for _, deed := range []string{launches, endings, sleeps, wakings} {
		if total[deed] == 0 && total[runs] > 0 {
			t.Errorf("the runs saw no %s, so they prove little", deed)
		}
	}
}

func build(t *testing.T, flags ...string) string {
	t.Helper()
	podtide, err := binary.Build(t.Context(), t.TempDir(), flags...)
	if err != nil {
		t.Fatal(err)
	}
	return podtide
}

// tally counts what runs did, to show that they had something to judge.
type tally map[string]int

const (
	runs       = "runs"
	launches   = "machines launched"
	endings    = "machines ended"
	losses     = "machines lost"
	cordons    = "cordons"
	uncordons  = "cordons lifted"
	evictions  = "budgeted pods evicted"
	sleeps     = "sleeps"
	wakings    = "wakings"
	takeovers  = "takeovers from a frozen or partitioned leader"
	rejections = "machines launched for a rejected pod"
)

func (t tally) add(other tally) {
	for name, count := range other {
		t[name] += count
	}
}

func (t tally) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, t[name]))
	}
	return strings.Join(parts, "; ")
}
