// Package simulation runs a team's week on a real control plane, with any autoscaler. docs/performance.md has the method.
package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/podtide/podtide/test/bench/scaling"
)

// Setup is one way to run the team.
type Setup struct {
	scaling.Setup
	Name string
	// Boot is how long a machine takes to become a node while a phase scales up.
	Boot                  time.Duration
	WorkingHours, WarmsUp bool
}

// run is one setup's week.
type run struct {
	cluster   *scaling.Cluster
	setup     Setup
	team      Team
	clockFile string
}

// Run simulates the week, and logs each phase to stderr.
func Run(ctx context.Context, s Setup, team Team) (result Result, err error) {
	dir, err := os.MkdirTemp("", "podtide-week-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := &run{setup: s, team: team, clockFile: filepath.Join(dir, "clock")}
	if err := r.setClock(leadIn[0]); err != nil {
		return result, err
	}
	s.Sandbox.Args = append(slices.Clone(s.Sandbox.Args), "--hours-clock-file="+r.clockFile)
	err = scaling.With(ctx, s.Setup, platform(), func(ctx context.Context, c *scaling.Cluster) error {
		r.cluster = c
		if err := errors.Join(c.StartAutoscaler(ctx, 0), c.CreateAll(ctx, s.namespaces()...)); err != nil {
			return err
		}
		var last phase
		for _, p := range slices.Concat(leadIn, week) {
			o, err := r.runPhase(ctx, last, p)
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			o.log(s.Name)
			result.add(o)
			last = p
		}
		return nil
	})
	return result, err
}

// runPhase lets the cluster scale up in real time. Then, with no boot time, it deploys, and lets the cluster settle.
func (r *run) runPhase(ctx context.Context, last, p phase) (o outcome, err error) {
	c := r.cluster
	o.phase = p
	if o.oracle, err = r.team.oracle(p, r.setup.WorkingHours); err != nil {
		return o, err
	}
	evicted, preempted := c.Evicted(), c.Preempted()
	if o.started, err = r.scaleUp(ctx, last, p); err != nil {
		return o, err
	}
	if err := r.deploy(ctx, p); err != nil {
		return o, err
	}
	settled, settling, err := c.Settle(ctx, 0)
	if err != nil {
		return o, err
	}
	for name, machine := range c.Seen {
		if _, stays := settled.Machines[name]; !stays {
			o.removed.Add(machine, 1)
		}
	}
	c.Seen = maps.Clone(settled.Machines)
	o.kept, o.pods, o.settling = settled.Fleet(), len(settled.Pods), settling
	o.evicted, o.preempted = c.Evicted()-evicted, c.Preempted()-preempted
	return o, nil
}

// scaleUp begins the phase, and returns the pods that it adds once all of them run.
func (r *run) scaleUp(ctx context.Context, last, p phase) (started []start, err error) {
	c, boot := r.cluster, r.setup.Boot
	if p.times == 0 {
		boot = 0
	}
	if err := c.Autoscaler.SetDelays(ctx, boot, scaling.LongWait); err != nil {
		return nil, err
	}
	before, err := c.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := errors.Join(r.finishJobs(ctx, before), r.begin(ctx, last, p)); err != nil {
		return nil, err
	}
	after, err := c.Until(ctx, func(s scaling.Snapshot) (string, error) { return s.Unbound, nil })
	for uid, pod := range after.Pods {
		if before.Pods[uid] == nil {
			_, nodeExisted := before.Machines[pod.Spec.NodeName]
			started = append(started, start{
				seconds: secondsToBound(pod, began), cold: !nodeExisted,
				woken: r.setup.WorkingHours && p == morning && canSleep(pod.Namespace),
			})
		}
	}
	return started, err
}
