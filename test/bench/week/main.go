// Command week simulates a team's week in five setups, each on a real control plane of its own, and prints what they cost.
// The setups get the same workloads, the same machines to choose from and the same planner. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/bench/week/simulation"
)

var (
	podtide        = flag.String("podtide", "bin/podtide", "the binary to measure")
	workloads      = flag.Int("workloads", 200, "the team's size")
	seed           = flag.Uint64("seed", 1, "chooses the workloads' sizes and replica counts")
	only           = flag.String("setups", "1,2,3,4,5", "which setups to run; savings are against the first")
	parallel       = flag.Int("parallel", 1, "how many setups to run at once; give each a core")
	morningTraffic = flag.Float64("morning-traffic", simulation.MorningTraffic, "production's share of its peak from 08:00; at 0.4 it takes no capacity from the pods that wake")
	bootTime       = flag.Duration("boot", time.Minute, "how long a machine takes to become a node")
)

func main() {
	flag.Parse()
	rig.Main(func(ctx context.Context) error {
		setups = slices.DeleteFunc(setups, func(s setup) bool { return !strings.Contains(*only, fmt.Sprint(s.number)) })
		team, results := simulation.NewTeam(*workloads, *seed, *morningTraffic), make([]simulation.Result, len(setups))
		running, ctx := errgroup.WithContext(ctx)
		running.SetLimit(max(*parallel, 1))
		for i, s := range setups {
			running.Go(func() (err error) {
				if results[i], err = simulation.Run(ctx, s.simulation(), team); err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
				return nil
			})
		}
		if err := running.Wait(); err != nil {
			return err
		}
		printTables(results)
		return nil
	})
}

func printTables(results []simulation.Result) {
	fmt.Println("| Setup | Node-hours | Cost | Of it, GPUs | Saved | Over the oracle | Pods moved | Pods started | Waited for a machine | Time to bound: median, p95 |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	for i, r := range results {
		name := setups[i].name
		if r.Unsettled > 0 {
			name += fmt.Sprintf(" (%d phases did not settle)", r.Unsettled)
		}
		fmt.Printf("| %s | %.0f | $%.0f | $%.0f | %.1f%% | %+.1f%% | %d | %d | %d | %s |\n", name, r.Bill.Nodes, r.Bill.Cost, r.Bill.GPUCost,
			100*(1-r.Bill.Cost/results[0].Bill.Cost), 100*(r.Bill.Cost/r.Oracle-1), r.Evicted, len(r.Started), r.Started.Cold(), r.Started.Times())
	}
	fmt.Println("\n| At 08:00 | Woken pods that waited for a machine | Time to bound: median, p95 | Production's new pods that waited | Time to bound: median, p95 |")
	fmt.Println("|---|---|---|---|---|")
	for i, r := range results {
		fmt.Printf("| %s | %d of %d | %s | %d of %d | %s |\n", setups[i].name,
			r.Woken.Cold(), len(r.Woken), r.Woken.Times(), r.NewAtOpening.Cold(), len(r.NewAtOpening), r.NewAtOpening.Times())
	}
}
