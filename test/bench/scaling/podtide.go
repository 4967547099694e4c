package scaling

import (
	"context"
	"errors"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/scene"
)

// podtideQuietPeriod outlasts the six waits for which Podtide leaves a young pod alone, and the wait after that.
const podtideQuietPeriod = 8 * ShortWait

// Podtide is the sandbox's own autoscaler.
type Podtide struct {
	// ScaleDown is given to every group, apart from its waiting periods.
	ScaleDown v1alpha1.ScaleDown

	cluster *rig.Cluster
	groups  []string
	poked   time.Time
}

// Install creates the groups.
func (p *Podtide) Install(ctx context.Context, c *rig.Cluster, groups []*v1alpha1.NodeGroup, boot time.Duration) error {
	p.cluster = c
	for _, group := range groups {
		group = group.DeepCopy()
		p.ScaleDown.DeepCopyInto(&group.Spec.ScaleDown)
		wait := scene.Duration(v1alpha1.Duration(LongWait.String()))
		group.Spec.ScaleDown.EmptyAfter, group.Spec.ScaleDown.UnderusedAfter = wait, wait
		group.Spec.Provider.Simulated.BootTime = scene.Duration(v1alpha1.Duration(boot.String()))
		if err := c.Create(ctx, group); err != nil {
			return err
		}
		p.groups = append(p.groups, group.Name)
	}
	return nil
}

// SetDelays implements Autoscaler.
func (p *Podtide) SetDelays(ctx context.Context, boot, wait time.Duration) error {
	var errs []error
	for _, name := range p.groups {
		errs = append(errs, p.cluster.MergePatch(ctx, scene.NewGroup(name),
			`{"spec": {"provider": {"simulated": {"bootTime": "%s"}}, "scaleDown": {"emptyAfter": "%s", "underusedAfter": "%[2]s"}}}`, boot, wait))
	}
	return errors.Join(errs...)
}

// Busy implements Autoscaler.
func (p *Podtide) Busy(ctx context.Context) (string, error) {
	var requests v1alpha1.NodeRequestList
	err := p.cluster.Cache.List(ctx, &requests)
	for _, request := range requests.Items {
		if request.Status.Phase != v1alpha1.PhaseReady || request.DeletionTimestamp != nil {
			return "machine " + request.Name, nil
		}
	}
	return "", err
}

// IsDone waits for the quiet period, and then for one more plan and the wait that would follow it.
func (p *Podtide) IsDone(ctx context.Context, lastChange time.Time) (bool, error) {
	if time.Since(lastChange) < podtideQuietPeriod {
		return false, nil
	}
	if p.poked.Before(lastChange) {
		// Any write triggers a plan.
		p.poked = time.Now()
		return false, p.cluster.MergePatch(ctx, scene.NewGroup(p.groups[0]), `{"metadata": {"annotations": {"poked": "%s"}}}`, p.poked)
	}
	metrics, err := p.cluster.Scrape(ctx, sandbox.Controllers)
	return metrics.Sum("podtide_plan_timestamp_seconds") >= float64(p.poked.Unix()) && time.Since(p.poked) > 2*ShortWait, err
}
