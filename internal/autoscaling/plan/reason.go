package planner

import (
	"fmt"
	"time"
)

// The codes of removals and moves. A draining node carries its code, so these are stored as well as printed.
const (
	CodeEmpty      = "empty"
	CodeUnderused  = "underused"
	CodeReplaced   = "replaced"
	CodeUnready    = "unready"
	CodeExpired    = "expired"
	CodeDeleted    = "deleted"
	CodeOverloaded = "overloaded"
	CodeSkewed     = "skewed"
	CodeDaemonRoom = "daemon-room"
)

// Codes that more than one kind of decision gives.
const (
	codeMinSize      = "min-size"
	codeSpare        = "spare-capacity"
	codeDoNotDisrupt = "do-not-disrupt"
	codeBudget       = "node-budget"
	codeWaiting      = "waiting"
)

func because(code, format string, args ...any) Reason {
	return Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
