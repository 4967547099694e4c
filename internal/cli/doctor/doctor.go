// Package doctor checks an install, for `podtide doctor`. Gather does all the reading and changes nothing, and
// the checks are pure functions of what it read. A check that could not look is never reported as passed.
package doctor

import (
	"fmt"
	"slices"
)

// Result is how a check came out.
type Result string

// Only Failed makes an install unhealthy.
const (
	Passed  Result = "passed"
	Warning Result = "warning"
	Failed  Result = "failed"
	// Unchecked is for want of a right, or of anything to check with.
	Unchecked Result = "unchecked"
	// Off is a part that is not installed.
	Off Result = "off"
)

// Finding is one thing that a check found.
type Finding struct {
	Check   string `json:"check"`
	Result  Result `json:"result"`
	Message string `json:"message"`
	Fix     string `json:"cure,omitempty"`
}

// Report is the result of `podtide doctor`. Its JSON form is public contract.
type Report struct {
	Namespace string    `json:"namespace"`
	Findings  []Finding `json:"findings"`
}

// Count returns the number of findings with a result.
func (r Report) Count(result Result) int {
	return len(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Result != result }))
}

// checks each return at least one finding, unless their part is off. The install check then says so.
var checks = []struct {
	name string
	run  func(*Input) []Finding
	part part
}{
	{name: "install", run: partsAreInstalled},
	{name: "crds", run: crdsAreServed},
	{name: "webhook", run: webhookAnswers, part: webhook},
	{name: "certificate", run: certificateIsTrusted, part: webhook},
	{name: "policies", run: newestRevisionServes, part: webhook},
	{name: "leaders", run: partsHaveLeaders},
	{name: "scheduler", run: schedulerIsAlive, part: scheduler},
	{name: "scheduler-version", run: schedulerMatches, part: scheduler},
	{name: "node-groups", run: groupsCanLaunch, part: nodes},
	{name: "schedules", run: schedulesAreValid, part: hours},
	{name: "rivals", run: noRivalRuns},
}

// Diagnose runs every check.
func Diagnose(in *Input) Report {
	report := Report{Namespace: in.Namespace}
	for _, check := range checks {
		if check.part != "" && in.stateOf(check.part) == off {
			continue
		}
		for _, finding := range check.run(in) {
			finding.Check = check.name
			report.Findings = append(report.Findings, finding)
		}
	}
	return report
}

func found(result Result, format string, args ...any) Finding {
	return Finding{Result: result, Message: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func (f Finding) alone() []Finding { return []Finding{f} }

func forbidden(right string) Finding {
	return found(Unchecked, "you may not %s", right).fix("run this as someone who may")
}

// orPassed is the findings, or if there are none, a pass.
func orPassed(findings []Finding, format string, args ...any) []Finding {
	if len(findings) > 0 {
		return findings
	}
	return found(Passed, format, args...).alone()
}
