package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/source"
	"github.com/podtide/podtide/internal/mutation/policy/tester"
)

const policiesUsage = "policies to lay over the built-ins: a directory, an OPA bundle, or a git URL[//DIRECTORY][?ref=REF]"

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Start, check, test and preview a policy repository",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(policyInitCommand(), policyCheckCommand(), policyTestCommand(), policyDiffCommand(), &cobra.Command{
		Use:    tester.ChildArguments[1],
		Short:  "Test a revision for the webhook, which runs this itself",
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return tester.Child(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	return cmd
}

func firstOrHere(args []string) string { return append(args, ".")[0] }

func policyInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [DIRECTORY]",
		Example: "  podtide policy init my-policies",
		Short:   "Write a working policy repository",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			written, err := tester.Scaffold(firstOrHere(args))
			for _, name := range written {
				fmt.Fprintln(cmd.OutOrStdout(), "wrote", name)
			}
			return err
		},
	}
}

// policyFilesCommand takes the policies as its argument or, like other commands, as --policies.
func policyFilesCommand(cmd *cobra.Command, run func(policy.Files) error) *cobra.Command {
	var flag string
	cmd.Flags().StringVar(&flag, "policies", ".", policiesUsage)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		written := append(args, flag)[0]
		snapshot, err := source.Read(cmd.Context(), written)
		if err != nil {
			return err
		}
		if len(snapshot.Files.Content) == 0 {
			return fmt.Errorf("%s holds no .rego file and no data.yaml; name the policies' directory, or start one with 'podtide policy init'", written)
		}
		return run(snapshot.Files)
	}
	return cmd
}

func policyCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [POLICIES]",
		Short:   "Find misspelt fields and settings, and anything that doesn't compile",
		Example: "  podtide policy check examples/policies",
	}
	return policyFilesCommand(cmd, func(files policy.Files) error {
		set, err := tester.Check(cmd.Context(), files)
		if err != nil {
			return checkFailed(err)
		}
		p := report.New(cmd.OutOrStdout())
		p.Line("ok: %s", strings.Join(set.Names(), ", "))
		return p.Err()
	})
}

func policyTestCommand() *cobra.Command {
	var least float64
	cmd := &cobra.Command{
		Use:     "test [POLICIES]",
		Example: "  podtide policy test examples/recipes/sidecar",
		Short:   "Run Rego tests and before/after pairs, as the webhook does before it serves a revision",
	}
	cmd.Flags().Float64Var(&least, "min-coverage", 0, "fail if the tests run less than this `percentage` of the policies' lines")
	return policyFilesCommand(cmd, func(files policy.Files) error {
		outcome, err := tester.Run(cmd.Context(), files)
		if err != nil {
			return checkFailed(err)
		}
		p := report.New(cmd.OutOrStdout())
		failed := printTestResults(p, outcome.Results)
		printCoverage(p, outcome)
		switch {
		case failed > 0:
			err = fmt.Errorf("%d of %d tests failed", failed, len(outcome.Results))
		case outcome.Covered() < least:
			err = fmt.Errorf("coverage is %.1f%%, under --min-coverage %g", outcome.Covered(), least)
		}
		return errors.Join(checkFailed(err), p.Err())
	})
}

func printTestResults(p *report.Printer, results []policy.TestResult) (failed int) {
	for _, result := range results {
		verdict := "ok  "
		if result.Skipped {
			verdict = "skip"
		} else if result.Failure != "" {
			verdict = "FAIL"
			failed++
		}
		p.Line("%s %s: %s", verdict, result.Position, result.Name)
		p.Lines("     ", result.Failure+result.Note)
	}
	return failed
}

func printCoverage(p *report.Printer, outcome tester.Report) {
	p.Section(fmt.Sprintf("Coverage: %.1f%%", outcome.Covered()), []string{"FILE", "LINES RUN", "NOT RUN AT"},
		report.Rows(outcome.Coverage, func(file policy.FileCoverage) []string {
			var lines []string
			for _, line := range file.FirstMissedLines {
				lines = append(lines, strconv.Itoa(line))
			}
			return []string{file.File, fmt.Sprintf("%d of %d", file.Covered, file.Covered+file.Missed), strings.Join(lines, ", ")}
		}))
}
