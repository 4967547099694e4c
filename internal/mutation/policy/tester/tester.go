// Package tester runs a policy directory's tests. `podtide policy test` and the webhook, before it serves a revision,
// run this same code, so what passes in CI passes in the cluster.
package tester

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/podtide/podtide/internal/mutation/policy"
)

// Report is the outcome of every test.
type Report struct {
	Results  []policy.TestResult
	Coverage []policy.FileCoverage
}

// Run runs the Rego tests and the before/after pairs, and checks that each policy is idempotent.
// It returns an error only for a directory that can't be compiled or read.
func Run(ctx context.Context, files policy.Files) (Report, error) {
	suite, err := policy.NewSuite(files)
	if err != nil {
		return Report{}, err
	}
	var report Report
	if report.Results, err = suite.RunRego(ctx); err != nil {
		return Report{}, err
	}
	pairs, err := pairsIn(files)
	if err != nil {
		return Report{}, err
	}
	for _, pair := range pairs {
		report.Results = append(report.Results, pair.run(ctx, suite.Set))
	}
	// Coverage is taken now, because the idempotence tests also run on Podtide's own samples.
	report.Coverage = suite.Coverage()

	inputs, err := inputsOf(pairs)
	if err != nil {
		return Report{}, err
	}
	for _, own := range suite.Set.Policies {
		if !own.BuiltIn && own.Position != "" {
			report.Results = append(report.Results, testIdempotence(ctx, suite.Set, own, inputs))
		}
	}
	return report, ctx.Err()
}

// Failure names each failed test with its file and line, and is nil if none failed.
func (r Report) Failure() error {
	var failures []error
	for _, result := range r.Results {
		if result.Failure != "" {
			failures = append(failures, fmt.Errorf("%s: %s: %s", result.Position, result.Name, strings.TrimSpace(result.Failure)))
		}
	}
	return errors.Join(failures...)
}

// onlyTimedOut reports whether every failure is a timeout, which may be the node's fault rather than the policies'.
func (r Report) onlyTimedOut() bool {
	return !slices.ContainsFunc(r.Results, func(result policy.TestResult) bool { return result.Failure != "" && !result.TimedOut })
}

// Covered is the percentage of the directory's own lines that the tests ran.
func (r Report) Covered() float64 {
	covered, all := 0, 0
	for _, file := range r.Coverage {
		covered, all = covered+file.Covered, all+file.Covered+file.Uncovered
	}
	if all == 0 {
		return 100
	}
	return 100 * float64(covered) / float64(all)
}
