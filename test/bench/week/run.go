package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/scene"
)

const (
	// shortWait replaces every waiting period while a phase converges.
	shortWait = 3 * time.Second
	// quietPeriod is how long nothing must have changed, as of Podtide's last plan, for a phase to have converged.
	quietPeriod = 3 * shortWait
)

// run is one setup's week.
type run struct {
	*rig.Cluster
	setup
	team      []workload
	clockFile string
	last      phase
	// seen gathers every machine that existed during the phase.
	seen    map[string]fleet
	evicted int
}

func runWeek(ctx context.Context, s setup, team []workload) (outcomes []outcome, err error) {
	dir, err := os.MkdirTemp("", "podtide-week-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := &run{setup: s, team: team, clockFile: filepath.Join(dir, "clock")}
	if err := r.setClock(leadIn[0]); err != nil {
		return nil, err
	}
	options := sandbox.Options{Podtide: *podtide, Args: []string{"--hours-clock-file=" + r.clockFile}, ControllerManagerArgs: []string{
		// Control planes may share the host, so each runs only the controllers that the week needs, and tolerates late node heartbeats.
		"--controllers=deployment,replicaset,daemonset,disruption,serviceaccount,serviceaccount-token,nodelifecycle,podgc",
		"--node-monitor-grace-period=10m",
	}}
	err = rig.With(ctx, options, cache.Options{}, func(c *rig.Cluster) error {
		r.Cluster = c
		if err := c.CreateAll(ctx, platform(s)...); err != nil {
			return err
		}
		for _, p := range append(leadIn, week...) {
			o, err := r.runPhase(ctx, p)
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			o.log(s)
			outcomes, r.last = append(outcomes, o), p
		}
		return nil
	})
	return outcomes, err
}

// runPhase lets the cluster scale up in real time, and then scale down with no boot time and short waits.
func (r *run) runPhase(ctx context.Context, p phase) (o outcome, err error) {
	o.phase = p
	boot := *bootTime
	if p.times == 0 {
		boot = 0
	}
	if err := r.setDelays(ctx, boot, 10*time.Minute); err != nil {
		return o, err
	}
	before, err := r.takeSnapshot(ctx, p)
	if err != nil {
		return o, err
	}
	r.seen = maps.Clone(before.machines)
	began, err := r.begin(ctx, p)
	if err != nil {
		return o, err
	}
	scaledUp, err := r.until(ctx, p, func(v snapshot) string { return v.unbound })
	if err != nil {
		return o, err
	}
	for uid, pod := range scaledUp.pods {
		if _, existed := before.pods[uid]; !existed {
			// A timestamp has whole seconds, so the middle of that second is taken.
			o.waits = append(o.waits, max(0, pod.bound.Sub(began).Seconds()+0.5))
			if _, wasThere := before.machines[pod.node]; !wasThere {
				o.cold++
			}
		}
	}
	if err := r.setDelays(ctx, 0, shortWait); err != nil {
		return o, err
	}
	converged, err := r.awaitConvergence(ctx, p)
	if err != nil {
		return o, err
	}
	for name, machine := range r.seen {
		if _, stays := converged.machines[name]; stays {
			o.kept.add(machine, 1)
		} else {
			o.removed.add(machine, 1)
		}
	}
	after, err := r.Scrape(sandbox.Controllers)
	o.pods, o.moved = len(converged.pods), int(after.Sum(evictions))-r.evicted
	r.evicted += o.moved
	return o, err
}

const evictions = "podtide_evictions_total"

// begin sets the clock and the replica counts.
func (r *run) begin(ctx context.Context, p phase) (began time.Time, err error) {
	began = time.Now()
	if p.open {
		err = r.setClock(p)
	}
	err = errors.Join(err, rig.Each(ctx, len(r.team), func(i int) error {
		switch w := r.team[i]; {
		case r.last.name == "":
			return r.CreateAll(ctx, w.objects(p)...)
		case w.replicas[p.name] != w.replicas[r.last.name]:
			return r.patch(ctx, w.deployment(), `{"spec": {"replicas": %d}}`, w.replicas[p.name])
		}
		return nil
	}))
	// Outside working hours the clock is set last. Otherwise a notebook could fall asleep just before its owner stops it, and be woken the next day.
	return began, errors.Join(err, r.setClock(p))
}

func (r *run) awaitConvergence(ctx context.Context, p phase) (snapshot, error) {
	var state string
	var since, poked time.Time
	return r.until(ctx, p, func(v snapshot) string {
		if now := v.state(); now != state || v.unbound+v.moving != "" {
			state, since = now, time.Now()
			return "the cluster to converge: " + v.unbound + v.moving
		}
		if time.Since(since) < quietPeriod {
			return "the cluster to stay unchanged"
		}
		// Any write triggers a plan. If this one fails, Podtide plans within a minute anyway.
		if poked.Before(since) {
			poked = time.Now()
			_ = r.patch(ctx, scene.NewGroup(gpuGroup), `{"metadata": {"annotations": {"poked": "%s"}}}`, poked)
		}
		metrics, _ := r.Scrape(sandbox.Controllers)
		if metrics.Sum("podtide_plan_timestamp_seconds") < float64(poked.Unix()) || time.Since(poked) < shortWait {
			return "a plan of the converged cluster"
		}
		return ""
	})
}

func (r *run) setClock(p phase) error {
	return os.WriteFile(r.clockFile, []byte(p.starts.Format(time.RFC3339)), 0o600)
}

func (r *run) setDelays(ctx context.Context, boot, wait time.Duration) error {
	// Requiring a saving of 100% turns off replacement with cheaper machines.
	saving := 100
	if r.consolidates {
		saving = 10
	}
	var errs []error
	for _, group := range groups() {
		errs = append(errs, r.patch(ctx, group,
			`{"spec": {"provider": {"simulated": {"bootTime": "%s"}}, "scaleDown": {"emptyAfter": "%s", "underusedAfter": "%[2]s", "minSavingPercent": %d}}}`,
			boot, wait, saving))
	}
	return errors.Join(errs...)
}

func (r *run) patch(ctx context.Context, object client.Object, format string, args ...any) error {
	return r.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}
