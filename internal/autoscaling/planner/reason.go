package planner

import (
	"fmt"
	"time"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// Reason codes that are used in several places.
const (
	codeMinSize          = "min-size"
	codeSpare            = "spare-capacity"
	codeDoNotDisrupt     = "do-not-disrupt"
	codeDisruptionBudget = "node-budget"
	codeWaiting          = "waiting"
)

func because(code, format string, args ...any) plan.Reason {
	return plan.Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
