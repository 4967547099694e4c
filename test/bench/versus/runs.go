package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/bench/week/simulation"
)

// startInterval spreads the starts of control planes, which take far more CPU than the rest of a run.
const startInterval = 10 * time.Second

// input is what the setups are compared on.
type input struct {
	week bool
	// size is the cluster's pods, or the team's Deployments.
	size int
	seed uint64
}

// run is one setup on one input.
type run struct {
	input
	setup  setup
	repeat int
	// result is nil unless the run succeeded.
	*result
}

// result has dollars an hour for a cluster, and dollars for a week.
type result struct {
	// plan is the fresh plan's cost, or the oracle's.
	plan float64
	// bound is a cluster's cost once every pod runs, and removals what a week is charged for removing nodes.
	bound, removals float64
	// cost is a cluster's settled cost, or a week's whole bill.
	cost               float64
	evicted, unsettled int
	summary            string
}

// listRuns puts the longest runs first, so that the short ones fill the gaps at the end.
func listRuns() (runs []*run) {
	add := func(week bool, size, seeds, repeats int) {
		for i := range seeds * repeats {
			for _, s := range setups {
				if slices.Contains(*setupNumbers, s.number) && (week || !s.weekOnly) {
					runs = append(runs, &run{input: input{week, size, *firstSeed + uint64(i/repeats)}, setup: s, repeat: 1 + i%repeats})
				}
			}
		}
	}
	if *part != "clusters" {
		add(true, *teamSize, *weekSeeds, *weekRepeats)
	}
	if *part != "week" {
		for i, size := range *sizes {
			add(false, size, seeds.at(i), repeats.at(i))
		}
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(b.length(), a.length()) })
	return runs
}

// length ranks runs by how long they take.
func (r *run) length() int {
	length := r.size
	if r.week {
		length *= 20
	}
	if r.setup.karpenter {
		length *= 4
	}
	return length
}

func (r *run) String() string {
	what := fmt.Sprint(r.size, " pods")
	if r.week {
		what = "week"
	}
	return fmt.Sprintf("%s, seed %d, run %d, %s", what, r.seed, r.repeat, r.setup.name)
}

// executeAll goes on after a run fails, and returns every failure.
func executeAll(ctx context.Context, runs []*run) error {
	var running errgroup.Group
	running.SetLimit(*parallel)
	errs := make([]error, len(runs))
	for i, r := range runs {
		running.Go(func() error {
			if ctx.Err() == nil {
				errs[i] = r.executeAndLog(ctx)
			}
			return nil
		})
		select {
		case <-ctx.Done():
		case <-time.After(startInterval):
		}
	}
	return errors.Join(running.Wait(), errors.Join(errs...), ctx.Err())
}

func (r *run) executeAndLog(ctx context.Context) error {
	began := time.Now()
	measured, err := r.execute(ctx)
	if err != nil {
		err = fmt.Errorf("%s failed: %w", r, err)
		fmt.Fprintln(os.Stderr, err)
		return err
	}
	r.result = &measured
	fmt.Fprintf(os.Stderr, "%s: %s; took %s at a load average of %s\n", r, r.summary, time.Since(began).Round(time.Second), rig.LoadAverage())
	return nil
}

func (r *run) execute(ctx context.Context) (result, error) {
	setup := r.setup.forRun(r.String())
	if !r.week {
		return runCluster(ctx, setup, newWorkloads(r.size, r.seed))
	}
	team := simulation.NewTeam(r.size, r.seed, simulation.MorningTraffic)
	week, err := simulation.Run(ctx, simulation.Setup{Setup: setup, Name: r.String(), Boot: *bootTime}, team)
	return result{
		plan: week.Oracle, cost: week.Bill.Cost, removals: week.RemovalCost, evicted: week.Evicted, unsettled: week.Unsettled,
		summary: fmt.Sprintf("$%.2f, of it $%.2f for removals; oracle $%.2f; %d evicted; %d phases not settled", week.Bill.Cost, week.RemovalCost, week.Oracle, week.Evicted, week.Unsettled),
	}, err
}
