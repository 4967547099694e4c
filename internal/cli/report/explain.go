package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/status"
	"github.com/podtide/podtide/internal/text"
)

// State writes whether a namespace or a workload is asleep, why, until when, and how to change that.
func (p *Printer) State(s status.State) {
	p.Heading("%s %s is %s: %s.", s.Kind, strings.TrimPrefix(s.Namespace+"/"+s.Name, "/"), s.State, s.Message)
	if s.Replicas != nil {
		p.Line("Replicas: %s.", replicas(s))
	}
	if h := s.Hours; h != nil {
		source := "Schedule " + h.Schedule
		if h.Own {
			source = "the NamespaceSchedule, which " + source + " allows"
		}
		p.Line("Working hours: %s in %s, from %s.", strings.Join(h.Awake, " and "), h.TimeZone, source)
	}
	change, verb := "goes to sleep", "put it to sleep now"
	if s.State == v1alpha1.StateAsleep {
		change, verb = "wakes", "wake it now"
	}
	if s.NextChange.IsZero() {
		p.Line("It stays %s until someone changes that.", s.State)
	} else {
		p.Line("It %s on %s.", change, dayAndTime(s.NextChange))
	}
	if s.Command != "" {
		p.Line("To %s, run: %s", verb, s.Command)
	}
	if s.Hours != nil && s.Hours.MaxOverride != "" {
		p.Line("You can keep it awake for up to %s at a time.", s.Hours.MaxOverride)
	}
	for _, warning := range s.Warnings {
		p.Line("warning: %s", warning.Message)
	}
}

func dayAndTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("Mon 2 Jan at 15:04 MST")
}

func replicas(s status.State) string {
	r := s.Replicas
	switch {
	case r.OnOff && r.Current != r.Desired:
		return "about to change"
	case r.OnOff:
		return [...]string{"suspended", "running"}[min(r.Current, 1)]
	case r.Current != r.Desired:
		return fmt.Sprintf("%d, to be scaled to %d", r.Current, r.Desired)
	case s.State == v1alpha1.StateAsleep:
		return fmt.Sprintf("%d, and %d when awake", r.Current, r.Awake)
	}
	return fmt.Sprintf("%d of %d ready", r.Ready, r.Current)
}

// Namespace writes a namespace's state and that of its workloads.
func (p *Printer) Namespace(n *status.Namespace) {
	p.State(n.State)
	p.section("Workloads", []string{"WORKLOAD", "STATE", "REPLICAS", "WHY"}, Rows(n.Workloads, func(w status.State) []string {
		why := w.Message
		if w.Reason == n.Reason {
			why = "follows the namespace"
		}
		return []string{w.Kind + "/" + w.Name, string(w.State), replicas(w), why}
	}))
	p.staysUp(n.StaysUp)
}

// Node writes what Podtide plans for a node, and the working hours of the pods on it.
func (p *Printer) Node(n *status.Node) {
	p.Heading("Node %s%s: %s.", n.Name, map[string]string{"keep": " stays", "remove": " is to be removed", "move": " stays, but some pods move"}[n.Plan], n.Message)
	if m := n.Machine; m != nil {
		p.Line("It is a %s of group %s, is %s, runs %s and costs %s an hour.", m.Machine, m.Group, m.State, text.Count(m.Pods, "pod"), text.Money(m.PricePerHour))
	}
	if n.Drifted != "" {
		p.Line("It has drifted: %s.", n.Drifted)
	}
	if strings.HasSuffix(n.Command, "-") {
		p.Line("To let Podtide remove it, run: %s", n.Command)
	} else if n.Command != "" {
		p.Line("To keep it, run: %s", n.Command)
	}
	p.section("Namespaces with pods on it", []string{"NAME", "STATE", "NEXT CHANGE", "WHY"}, Rows(n.Namespaces, func(s status.State) []string {
		return []string{s.Name, string(s.State), dayAndTime(s.NextChange), s.Message}
	}))
}
