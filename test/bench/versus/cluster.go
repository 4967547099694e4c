package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/test/bench/scaling"
)

// runCluster creates the workloads in an empty cluster, and measures it once every pod runs and again once it has settled.
func runCluster(ctx context.Context, setup scaling.Setup, workloads []workload) (r result, err error) {
	if r.plan, err = freshPlan(workloads); err != nil {
		return r, err
	}
	err = scaling.With(ctx, setup, platform(), func(ctx context.Context, c *scaling.Cluster) error {
		if err := begin(ctx, c, workloads); err != nil {
			return err
		}
		bound, err := c.UntilSteady(ctx)
		if err != nil {
			return err
		}
		settled, settling, err := c.Settle(ctx, *bootTime)
		if err != nil {
			return err
		}
		r.bound, r.cost, r.evicted = bound.Fleet().Cost, settled.Fleet().Cost, c.Evicted()
		if settling.Capped {
			r.unsettled = 1
		}
		r.summary = fmt.Sprintf("planned at %.3f an hour; bound on %d nodes at %.3f; ended on %d at %.3f; %d evicted, %d preempted; %s",
			r.plan, len(bound.Machines), r.bound, len(settled.Machines), r.cost, r.evicted, c.Preempted(), settling)
		return checkBudgets(ctx, c)
	})
	return r, err
}

// begin normally starts the autoscaler once every pod is waiting, so that the host's speed has no effect on what is launched.
func begin(ctx context.Context, c *scaling.Cluster, workloads []workload) error {
	if err := errors.Join(c.Create(ctx, c.Namespace(namespace)), bindVolumes(ctx, c, workloads)); err != nil {
		return err
	}
	c.Want = map[string]int32{}
	total := 0
	for _, w := range workloads {
		c.Want[w.name], total = w.replicas, total+int(w.replicas)
	}
	if *arrival > 0 {
		if err := c.StartAutoscaler(ctx, *bootTime); err != nil {
			return err
		}
	}
	for _, w := range workloads {
		if err := c.CreateAll(ctx, w.objects()...); err != nil {
			return err
		}
		time.Sleep(*arrival / time.Duration(len(workloads)))
	}
	if *arrival > 0 {
		return nil
	}
	if err := awaitUnschedulable(ctx, c, total); err != nil {
		return err
	}
	return c.StartAutoscaler(ctx, *bootTime)
}

func awaitUnschedulable(ctx context.Context, c *scaling.Cluster, count int) error {
	return c.Await(ctx, func() (string, error) {
		var pods corev1.PodList
		err := c.Cache.List(ctx, &pods)
		if len(pods.Items) < count || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !podutil.IsUnschedulable(&pod) }) {
			return "every pod to be unschedulable", err
		}
		return "", err
	})
}

func bindVolumes(ctx context.Context, c *scaling.Cluster, workloads []workload) error {
	for _, w := range workloads {
		for i := 0; w.stateful && i < int(w.replicas); i++ {
			claim, volume := w.volume(i)
			if err := c.CreateAll(ctx, volume, claim); err != nil {
				return err
			}
		}
	}
	return c.Await(ctx, func() (string, error) {
		var claims corev1.PersistentVolumeClaimList
		err := c.List(ctx, &claims)
		for _, claim := range claims.Items {
			if claim.Status.Phase != corev1.ClaimBound {
				return "claim " + claim.Name, nil
			}
		}
		return "", err
	})
}

// checkBudgets fails if a PodDisruptionBudget allows no eviction at rest, since it would have kept the autoscaler from consolidating.
func checkBudgets(ctx context.Context, c *scaling.Cluster) error {
	var budgets policyv1.PodDisruptionBudgetList
	err := c.List(ctx, &budgets)
	for _, b := range budgets.Items {
		if b.Status.DisruptionsAllowed != 1 {
			return fmt.Errorf("PodDisruptionBudget %s allows %d evictions in a settled cluster, and should allow 1", b.Name, b.Status.DisruptionsAllowed)
		}
	}
	return err
}
