package plan

import "github.com/podtide/podtide/internal/autoscaling/scheduling"

// Reason says why: a stable code for programs and a sentence for people.
type Reason = scheduling.Reason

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
