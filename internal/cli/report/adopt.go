package report

import (
	"github.com/podtide/podtide/internal/cli/adopt"
	"github.com/podtide/podtide/internal/text"
)

// Adopt writes the result of `podtide adopt`.
func (p *Printer) Adopt(plan *adopt.Plan, applied bool) {
	switch {
	case plan.KarpenterRuns != "":
		p.Heading("Once Karpenter has stopped, --apply would adopt %s, and leave %d to it.", text.Count(len(plan.Adopt), "node"), len(plan.Skip))
	case applied:
		done := count(plan.Adopt, func(a adopt.Adoption) bool { return a.Done })
		p.Heading("Adopted %d of %s, and left %d to Karpenter.", done, text.Count(len(plan.Adopt), "node"), len(plan.Skip))
	default:
		p.Heading("Would adopt %s, and leave %d to Karpenter. Add --apply to do that.", text.Count(len(plan.Adopt), "node"), len(plan.Skip))
	}
	p.section("Adopt", []string{"NODE", "NODECLAIM", "GROUP"}, Rows(plan.Adopt, func(a adopt.Adoption) []string { return []string{a.Node, a.NodeClaim, a.Group} }))
	p.section("Leave", []string{"NODECLAIM", "WHY"}, Rows(plan.Skip, func(s adopt.Skip) []string { return []string{s.NodeClaim, s.Reason} }))
}
