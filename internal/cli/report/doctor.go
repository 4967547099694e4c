package report

import (
	"strings"

	"github.com/podtide/podtide/internal/cli/doctor"
)

// Diagnosis writes the result of `podtide doctor`.
func (p *Printer) Diagnosis(diagnosis doctor.Report) {
	const columns = "  %-9s  %-17s  %s"
	p.Heading("Passed: %d. Failed: %d. Warnings: %d. Unchecked: %d.",
		diagnosis.Count(doctor.Passed), diagnosis.Count(doctor.Failed), diagnosis.Count(doctor.Warning), diagnosis.Count(doctor.Unchecked))
	p.Heading("Podtide in namespace %s", diagnosis.Namespace)

	// One cause, such as a missing cloud permission, gives a finding for every NodeGroup.
	const maxAlike = 3
	kindOf := func(f doctor.Finding) doctor.Finding { return doctor.Finding{Check: f.Check, Result: f.Result} }
	totals, printed := map[doctor.Finding]int{}, map[doctor.Finding]int{}
	for _, finding := range diagnosis.Findings {
		totals[kindOf(finding)]++
	}
	for _, finding := range diagnosis.Findings {
		kind := kindOf(finding)
		shorten := p.tooLong(totals[kind])
		if printed[kind]++; shorten && printed[kind] > maxAlike {
			continue
		}
		lines := strings.Split(strings.TrimSpace(finding.Message), "\n")
		if finding.Fix != "" {
			lines = append(lines, "Fix: "+finding.Fix)
		}
		p.Line(columns, finding.Result, finding.Check, lines[0])
		for _, line := range lines[1:] {
			p.Line(columns, "", "", line)
		}
		if shorten && printed[kind] == maxAlike {
			p.Line("  %-9s  %-17s  … and %d more", finding.Result, finding.Check, totals[kind]-maxAlike)
		}
	}
}
