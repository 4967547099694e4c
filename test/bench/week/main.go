// Command week simulates a team's week in five setups, each on a real control plane of its own, and prints what they cost.
// The setups get the same workloads, the same machines to choose from and the same planner. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/podtide/podtide/test/bench/rig"
)

var (
	podtide        = flag.String("podtide", "bin/podtide", "the binary to measure")
	workloads      = flag.Int("workloads", 200, "the team's size")
	seed           = flag.Uint64("seed", 1, "chooses the workloads' sizes and replica counts")
	only           = flag.String("setups", "1,2,3,4,5", "which setups to run; savings are against the first")
	parallel       = flag.Int("parallel", 1, "how many setups to run at once; give each a core")
	morningTraffic = flag.Float64("morning-traffic", morning.traffic, "production's share of its peak from 08:00; at 0.4 it takes no capacity from the pods that wake")
	bootTime       = flag.Duration("boot", time.Minute, "how long a machine takes to become a node")
)

// removalDelay is charged for each node that is removed, since the benchmark shortens the waiting periods.
// It is the ten minutes for which a node must be unneeded, and five to drain and terminate it.
const removalDelay = 15 * time.Minute

func main() {
	flag.Parse()
	at := slices.Index(week, morning)
	morning.traffic, week[at].traffic = *morningTraffic, *morningTraffic
	rig.Main(func(ctx context.Context) error {
		setups = slices.DeleteFunc(setups, func(s setup) bool { return !strings.Contains(*only, fmt.Sprint(s.number)) })
		team, results := newTeam(*workloads, *seed), make([][]outcome, len(setups))
		running, ctx := errgroup.WithContext(ctx)
		running.SetLimit(max(*parallel, 1))
		for i, s := range setups {
			running.Go(func() (err error) {
				if results[i], err = runWeek(ctx, s, team); err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
				return nil
			})
		}
		if err := running.Wait(); err != nil {
			return err
		}
		printTable(results)
		return nil
	})
}

// fleet is the count and the hourly cost of a set of machines.
type fleet struct{ nodes, cost, gpuCost float64 }

func (f *fleet) add(other fleet, times float64) {
	f.nodes, f.cost, f.gpuCost = f.nodes+times*other.nodes, f.cost+times*other.cost, f.gpuCost+times*other.gpuCost
}

// outcome is the result of one phase.
type outcome struct {
	phase
	kept, removed fleet
	pods, moved   int
	// waits are the seconds from the phase's start until each of the pods that it adds was bound.
	waits []float64
	// cold counts the added pods that were bound to a machine launched during the phase.
	cold int
}

func (o outcome) log(s setup) {
	fmt.Fprintf(os.Stderr, "%-28s %s %-7s %3d pods on %2.0f nodes at %6.3f an hour (GPUs %.3f); %2.0f removed at %.3f, %3d pods moved, %3d started (%d cold) in %s; load average %s\n",
		s.name, o.starts.Format("Mon"), o.name, o.pods, o.kept.nodes, o.kept.cost, o.kept.gpuCost, o.removed.nodes, o.removed.cost, o.moved, len(o.waits), o.cold, formatWaits(o.waits), rig.LoadAverage())
}

func printTable(results [][]outcome) {
	fmt.Println("| Setup | Node-hours | Cost | Of it, GPUs | Saved | Pods moved | Pods started | Waited for a machine | Time to bound: median, p95 | The same at 08:00 |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	var baseline float64
	for i, outcomes := range results {
		var total fleet
		var moved, cold float64
		var waits, atOpening []float64
		for _, o := range outcomes {
			total.add(o.kept, o.hours)
			total.add(o.removed, o.times*removalDelay.Hours())
			moved += o.times * float64(o.moved)
			cold += o.times * float64(o.cold)
			waits = append(waits, slices.Repeat(o.waits, int(o.times))...)
			if o.phase == morning {
				atOpening = o.waits
			}
		}
		if i == 0 {
			baseline = total.cost
		}
		fmt.Printf("| %s | %.0f | $%.0f | $%.0f | %.1f%% | %.0f | %d | %.0f | %s | %s |\n",
			setups[i].name, total.nodes, total.cost, total.gpuCost, 100*(1-total.cost/baseline), moved, len(waits), cold, formatWaits(waits), formatWaits(atOpening))
	}
}

func formatWaits(seconds []float64) string {
	if len(seconds) == 0 {
		return "-"
	}
	sorted := slices.Sorted(slices.Values(seconds))
	return fmt.Sprintf("%.0f s, %.0f s", sorted[len(sorted)/2], sorted[len(sorted)*95/100])
}
