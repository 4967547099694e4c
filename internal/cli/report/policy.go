package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/compare"
	"github.com/podtide/podtide/internal/mutation/policy/tester"
	"github.com/podtide/podtide/internal/text"
)

// maxDiffs is lower than maxRows, because each diff takes many lines.
const maxDiffs = 4

// PolicyDiff writes the result of `podtide policy diff`. A long one shows one example of each distinct change.
func (p *Printer) PolicyDiff(result compare.Report) {
	compared := "pods, workloads and Ingresses"
	if result.OtherKinds {
		compared = "objects"
	}
	p.Heading("%d of %d %s would change.", len(result.Altered), result.Compared, compared)
	if result.NotOptedIn > 0 {
		p.Line("No policy runs on %d of them, whose namespaces lack the label %s. To compare those too, add --assume-opt-in.", result.NotOptedIn, v1alpha1.LabelInject)
	}
	if !p.longerThan(len(result.Altered), maxDiffs) {
		for _, object := range result.Altered {
			p.Line("")
			p.objectDiff(object)
		}
		return
	}
	groups := groupBy(result.Altered, changeOf)
	for _, group := range groups[:min(len(groups), maxDiffs)] {
		var titles []string
		for _, object := range group {
			titles = append(titles, object.Title())
		}
		p.Heading("%s with this change: %s", text.Count(len(group), "object"), text.List(titles))
		p.objectDiff(group[0])
	}
	if len(groups) > maxDiffs {
		p.Heading("… and %s with other changes", text.Count(len(slices.Concat(groups[maxDiffs:]...)), "object"))
	}
}

// changeOf is equal for two objects that gain and lose the same lines and messages.
func changeOf(object compare.Altered) string {
	_, hunks, _ := strings.Cut(object.Diff, "\n@@")
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(hunks)), func(line string) bool { return line[0] != '+' && line[0] != '-' })
	return fmt.Sprintf("%q %q %q", lines, object.NewMessages, object.GoneMessages)
}

func (p *Printer) objectDiff(object compare.Altered) {
	if object.Diff == "" {
		p.Line("=== %s", object.Title())
	}
	p.Diff("", object.Diff)
	for _, message := range object.GoneMessages {
		p.Line("no longer %s", message)
	}
	for _, message := range object.NewMessages {
		p.Line("now %s", message)
	}
}

// PolicyTests writes the result of `podtide policy test`. A long one leaves out the tests that passed, and the files that are fully covered.
func (p *Printer) PolicyTests(outcome tester.Report) {
	results, failed := outcome.Results, FailedTests(outcome)
	skipped := count(results, func(r policy.TestResult) bool { return r.Skipped })
	p.Heading("%s: %d passed, %d failed, %d skipped. Coverage: %.1f%%.", text.Count(len(results), "test"), len(results)-failed-skipped, failed, skipped, outcome.Covered())

	if p.tooLong(len(results)) {
		results = slices.Concat(withVerdict(results, testFailed), withVerdict(results, testSkipped))
	}
	shown, omitted := Shorten(p, results)
	if len(shown) > 0 {
		p.Line("")
	}
	for _, result := range shown {
		p.Line("%-4s %s: %s", verdictOf(result), result.Position, result.Name)
		p.Lines("     ", result.Failure+result.Note)
	}
	p.Omitted(len(omitted))

	files := outcome.Coverage
	if p.tooLong(len(files)) {
		files = slices.DeleteFunc(slices.Clone(files), func(file policy.FileCoverage) bool { return file.Uncovered == 0 })
	}
	p.section("Coverage", []string{"FILE", "LINES RUN", "NOT RUN AT"}, Rows(files, func(file policy.FileCoverage) []string {
		var lines []string
		for _, line := range file.UncoveredLines {
			lines = append(lines, strconv.Itoa(line))
		}
		return []string{file.File, fmt.Sprintf("%d of %d", file.Covered, file.Covered+file.Uncovered), strings.Join(lines, ", ")}
	}))
}

// FailedTests counts the tests that are printed as FAIL.
func FailedTests(outcome tester.Report) int { return len(withVerdict(outcome.Results, testFailed)) }

const (
	testPassed  = "ok"
	testFailed  = "FAIL"
	testSkipped = "skip"
)

func verdictOf(result policy.TestResult) string {
	switch {
	case result.Skipped:
		return testSkipped
	case result.Failure != "":
		return testFailed
	}
	return testPassed
}

func withVerdict(results []policy.TestResult, verdict string) []policy.TestResult {
	return slices.DeleteFunc(slices.Clone(results), func(result policy.TestResult) bool { return verdictOf(result) != verdict })
}
