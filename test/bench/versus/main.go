// Command versus runs Podtide and the real Karpenter controller on the same pods and machines, each on a control plane of its own,
// and prints what they cost. It needs Linux. docs/versus-karpenter.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/podtide/podtide/internal/sandbox/programs"
	"github.com/podtide/podtide/test/bench/rig"
)

// flags is a set of its own, since libraries add to the global one.
var flags = flag.NewFlagSet("versus", flag.ExitOnError)

var (
	podtideBinary   = flags.String("podtide", "bin/podtide", "Podtide's binary")
	karpenterBinary = flags.String("karpenter", "bin/karpenter-kwok", "the binary of Karpenter with its kwok provider")
	part            = flags.String("part", "all", "what to run: clusters, week or all")
	setupNumbers    = numbersFlag("setups", numbers{1, 2, 3, 4}, "1 is Karpenter, 2 Karpenter with the packing scheduler, 3 Podtide, and 4 Podtide with --pod-deletion-cost, for the week only")
	parallel        = flags.Int("parallel", 6, "how many runs go side by side")
	logs            = flags.String("logs", "", "a directory in which to keep every run's logs")

	firstSeed   = flags.Uint64("first-seed", 1, "the first seed of the clusters and of the week")
	sizes       = numbersFlag("sizes", numbers{50, 300}, "the clusters' sizes, in pods")
	seeds       = numbersFlag("seeds", numbers{3, 2}, "how many seeds for each of the sizes; the last number serves for any further sizes")
	repeats     = numbersFlag("repeats", numbers{2, 1}, "how often each cluster is run in each setup; like -seeds, it may differ by size")
	arrival     = flags.Duration("arrival", 0, "spread a cluster's workloads over this long, with the autoscaler already running; by default every pod waits before it starts")
	teamSize    = flags.Int("workloads", 30, "the size of the week's team")
	weekSeeds   = flags.Int("week-seeds", 1, "how many teams")
	weekRepeats = flags.Int("week-repeats", 1, "how often each team's week is run in each setup")

	bootTime       = flags.Duration("boot", 5*time.Second, "how long a machine takes to become a node")
	budget         = flags.String("budget", "100%", "how many nodes either autoscaler may disrupt at once")
	settleLimit    = flags.Duration("settle-limit", 15*time.Minute, "when to stop an autoscaler that is still consolidating; at most 25m")
	karpenterQuiet = flags.Duration("karpenter-quiet", 80*time.Second, "how long nothing must change before Karpenter has settled; at least 50s")
	karpenterFlags = flags.String("karpenter-flags", "", "extra flags for Karpenter, such as --preference-policy=Ignore")
)

func main() {
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	rig.Main(func(ctx context.Context) error {
		if err := checkFlags(); err != nil {
			return err
		}
		if os.Getenv(hostNetworkVariable) == "" {
			// Nothing can be downloaded from inside the namespace.
			if _, err := programs.Find(ctx, os.Stderr); err != nil {
				return err
			}
			return runIsolated(ctx)
		}
		if err := raiseLoopback(); err != nil {
			return err
		}
		runs := listRuns()
		fmt.Fprintf(os.Stderr, "%d runs, %d at a time\n", len(runs), *parallel)
		err := executeAll(ctx, runs)
		printReport(os.Stdout, runs)
		return err
	})
}

func checkFlags() error {
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("%q is not a flag", flags.Arg(0))
	case !slices.Contains([]string{"clusters", "week", "all"}, *part):
		return fmt.Errorf("-part is %q, and must be clusters, week or all", *part)
	case slices.ContainsFunc(*setupNumbers, func(number int) bool { return number < 1 || number > len(setups) }):
		return fmt.Errorf("-setups takes numbers from 1 to %d", len(setups))
	case slices.Min(slices.Concat(*sizes, *seeds, *repeats, numbers{*parallel, *teamSize, *weekSeeds, *weekRepeats})) < 1:
		return errors.New("every size and count must be at least 1")
	case *karpenterQuiet < 50*time.Second:
		return errors.New("-karpenter-quiet must be at least 50s, since Karpenter can take 45s to act on a change")
	case *settleLimit > 25*time.Minute:
		return errors.New("-settle-limit must be at most 25m, since every wait fails after 30m")
	}
	return nil
}
