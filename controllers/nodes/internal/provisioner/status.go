package nodes

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// editStatus is edit for a group's status, which the plan and the group's own controller both write.
func (e *edges) editStatus(ctx context.Context, group *v1alpha1.NodeGroup, change func(*v1alpha1.NodeGroup)) (*v1alpha1.NodeGroup, error) {
	changed := group.DeepCopy()
	change(changed)
	if equality.Semantic.DeepEqual(group.Status, changed.Status) {
		return group, nil
	}
	if err := e.client.Status().Patch(ctx, changed, client.MergeFromWithOptions(group, client.MergeFromWithOptimisticLock{})); err != nil {
		return group, fmt.Errorf("write the status of group %s: %w", group.Name, err)
	}
	return changed, nil
}

// updateStatus changes the group in place. After a conflict it makes the change again, since a new reconcile would ask the cloud again.
func (g *groups) updateStatus(ctx context.Context, group *v1alpha1.NodeGroup, change func(*v1alpha1.NodeGroup)) error {
	retrying := false
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if retrying {
			if err := g.refresh(ctx, group); err != nil {
				return err
			}
		}
		retrying = true
		changed, err := g.editStatus(ctx, group, change)
		*group = *changed
		return err
	})
}

// refresh reads the group from the API server, and fails if its spec is no longer the one that the cloud was asked about.
func (g *groups) refresh(ctx context.Context, group *v1alpha1.NodeGroup) error {
	var stored v1alpha1.NodeGroup
	if err := g.live.Get(ctx, client.ObjectKeyFromObject(group), &stored); err != nil {
		return err
	}
	if stored.UID != group.UID || stored.Generation != group.Generation {
		return errStaleCache
	}
	*group = stored
	return nil
}

// reportGroups writes what the plan knows of each group, and adds the writes that fail to failures.
func (p *planning) reportGroups(ctx context.Context, planned *plan.Plan, summaries []plan.GroupSummary, failures map[string]error) error {
	var mutex sync.Mutex
	return each(summaries, func(summary plan.GroupSummary) error {
		_, err := p.editStatus(ctx, summary.Group, func(group *v1alpha1.NodeGroup) {
			status := &group.Status
			status.Machines, status.ReadyNodes, status.CostPerHour = int32(summary.Machines), int32(summary.ReadyNodes), v1alpha1.NewPrice(summary.CostPerHour)
			status.Learned, status.Attempts, status.Launches, status.Backoffs = summary.Learned, summary.Attempts, summary.Launches, summary.Backoffs
			if beginsMove(planned, group.Name) {
				status.LastMove = new(metav1.NewTime(p.now()))
			}
			p.warn(group, conditionBackingOff, "MachinesUnused", describeBackoffs(summary.BackingOff))
		})
		mutex.Lock()
		defer mutex.Unlock()
		failures[summary.Group.Name] = err
		return err
	})
}

func describeBackoffs(backoffs []string) string {
	switch len(backoffs) {
	case 0:
		return ""
	case 1:
		return "launches are held back: " + backoffs[0]
	}
	return fmt.Sprintf("launches are held back for %d workloads, which status.backoffs lists: %s", len(backoffs), backoffs[0])
}

// byNewBackoffs splits off the groups whose back-offs the plan changes.
func byNewBackoffs(summaries []plan.GroupSummary) (changed, others []plan.GroupSummary) {
	for _, summary := range summaries {
		if equality.Semantic.DeepEqual(summary.Backoffs, summary.Group.Status.Backoffs) {
			others = append(others, summary)
		} else {
			changed = append(changed, summary)
		}
	}
	return changed, others
}

// beginsMove reports whether the plan cordons one of the group's nodes in order to move its pods.
func beginsMove(planned *plan.Plan, group string) bool {
	return slices.ContainsFunc(planned.Marks, func(change plan.MarkChange) bool {
		return change.Request.Spec.Group == group && change.Marks.Draining() && change.Marks.For != plan.CodeEmpty && !plan.MarksOf(change.Node).Draining()
	})
}

// reportShortfalls gives an Event for each that the last plan did not have.
func (p *planning) reportShortfalls(shortfalls []plan.Shortfall, groups map[string]*v1alpha1.NodeGroup) {
	short := map[plan.Shortfall]bool{}
	for _, shortfall := range shortfalls {
		if short[shortfall] = true; !p.short[shortfall] {
			p.event(groups[shortfall.Group], corev1.EventTypeWarning, "FallsShort", shortfall.Code, shortfall.Message)
		}
	}
	p.short = short
}
