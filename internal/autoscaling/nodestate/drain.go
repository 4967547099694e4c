package nodestate

import (
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
)

// CordonGracePeriod is how long Podtide waits after a cordon before it evicts or terminates anything. A scheduler that chose the
// node just before the cordon may still be binding its pod.
const CordonGracePeriod = time.Second

// DrainTimeout is how long a drain may take before Podtide gives up and uncordons the node.
func DrainTimeout(group *v1alpha1.NodeGroup) time.Duration {
	return group.Spec.ScaleDown.DrainTimeout.Or(10 * time.Minute)
}
