package provisioner

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/controllers/nodes/internal/disruption"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// storeDisruptions stores the plan's Disruptions, and returns the nodes of those that it could not store.
func (c *Controller) storeDisruptions(ctx context.Context, cluster *plan.Snapshot, planned *plan.Plan) (unstored sets.Set[string], err error) {
	writes := disruption.Writes(cluster.Disruptions, planned.Disruptions)
	if len(writes) == 0 {
		return nil, nil
	}
	// A plan that lacks the last one's writes could exceed a budget, or give up a replacement that was only just requested.
	staleErr := cmp.Or(checkCurrent(ctx, c.Live, "DisruptionList", cluster.Disruptions, sameVersion), checkCurrent(ctx, c.Live, "NodeRequestList", cluster.Requests, sameObject))
	var mutex sync.Mutex
	unstored = sets.New[string]()
	_ = objects.ForEach(writes, func(w disruption.Write) error {
		writeErr := staleErr
		if writeErr == nil {
			writeErr = c.Disruption.Store(ctx, w)
		}
		mutex.Lock()
		defer mutex.Unlock()
		if err = firstRealError(err, writeErr); writeErr != nil {
			unstored.Insert(w.Nodes()...)
		}
		return nil
	})
	return unstored, err
}
