package plan

import "github.com/podtide/podtide/internal/autoscaling/scheduling"

// Reason explains a decision, with a stable code for programs and a sentence for people.
type Reason = scheduling.Reason

// The reason codes of removals and moves. They are stored in an annotation on a draining node, so they must not change.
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
