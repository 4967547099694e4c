package report

import (
	"github.com/podtide/podtide/internal/hours/override"
	"github.com/podtide/podtide/internal/text"
)

// Override writes the result of `podtide wake` or `podtide sleep`.
func (p *Printer) Override(request override.Request, changed []override.Change) {
	if workloads := text.Count(len(changed), "workload"); request.Until.IsZero() {
		p.Heading("%s woken.", workloads)
	} else {
		p.Heading("%s will be %s until %s.", workloads, request.State, Time(request.Until))
	}
	lines := make([]string, len(changed))
	for i, change := range changed {
		if lines[i] = change.Title; !request.Until.IsZero() && !change.Until.Equal(request.Until) {
			lines[i] += " (until " + Time(change.Until) + ")"
		}
	}
	p.List(lines)
}
