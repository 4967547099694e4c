package provisioner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/controllers/nodes/internal/disruption"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// storeDisruptions stores the plan's Disruptions, and takes out of the plan whatever depends on one that it could not store.
func (c *Controller) storeDisruptions(ctx context.Context, cluster *plan.Snapshot, planned *plan.Plan) (err error) {
	writes := disruption.Writes(cluster.Disruptions, planned.Disruptions)
	if len(writes) == 0 {
		return nil
	}
	// A plan that lacks the last one's writes could exceed a budget, or give up a replacement that was only just requested.
	staleErr := cmp.Or(checkCurrent(ctx, c.Live, "DisruptionList", cluster.Disruptions, sameVersion), checkCurrent(ctx, c.Live, "NodeRequestList", cluster.Requests, sameObject))
	var (
		mutex  sync.Mutex
		failed []disruption.Write
	)
	_ = objects.ForEach(writes, func(w disruption.Write) error {
		writeErr := staleErr
		if writeErr == nil {
			writeErr = c.Disruption.Store(ctx, w)
		}
		mutex.Lock()
		defer mutex.Unlock()
		if err = firstRealError(err, writeErr); writeErr != nil {
			failed = append(failed, w)
		}
		return nil
	})
	withdraw(planned, failed, objects.IgnoreConflict(err) == nil)
	return err
}

// withdraw removes the launches, marks and attempts of Disruptions that were not stored. Unless the cause is a stale plan, their
// nodes may still be uncordoned.
func withdraw(planned *plan.Plan, failed []disruption.Write, stale bool) {
	nodes, replacements, groups := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, w := range failed {
		if nodes.Insert(w.Nodes()...); w.After != nil {
			replacements.Insert(w.After.Spec.Replacements...)
		}
	}
	planned.Launch = slices.DeleteFunc(planned.Launch, func(launch plan.Launch) bool { return replacements.Has(launch.Name) })
	planned.Marks = slices.DeleteFunc(planned.Marks, func(change plan.MarkChange) bool {
		return nodes.Has(change.Node.Name) && (stale || change.Marks.Draining())
	})
	for _, removal := range planned.Remove {
		if nodes.Has(removal.Node) {
			groups.Insert(removal.Group)
		}
	}
	for i, summary := range planned.Groups {
		if groups.Has(summary.Group.Name) {
			planned.Groups[i].Attempts = summary.Group.Status.Attempts
		}
	}
}
