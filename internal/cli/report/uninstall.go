package report

import (
	"github.com/podtide/podtide/internal/cli/install"
	"github.com/podtide/podtide/internal/text"
)

// Uninstall writes the result of `podtide uninstall`.
func (p *Printer) Uninstall(result *install.Result) {
	p.Heading("%s left running, %s woken, %s evicted.",
		text.Count(result.Machines, "machine"), text.Count(len(result.Woken), "workload"), text.Count(len(result.Evicted), "pending pod"))
	if len(result.Woken) > 0 {
		p.Heading("Woken")
		p.List(result.Woken)
	}
	if len(result.Evicted) > 0 {
		p.Heading("Evicted, so that their replacements use the default scheduler")
		p.List(result.Evicted)
	}
}
