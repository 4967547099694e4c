package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/text"
)

// The clock is set to just before each boundary, so that the controller's own timer triggers the change.
var (
	beforeClosing = time.Date(2027, time.March, 15, 17, 59, 58, 0, time.UTC)
	beforeOpening = time.Date(2027, time.March, 16, 6, 59, 58, 0, time.UTC)
)

func (d *demo) provision(ctx context.Context) (err error) {
	if err := d.run(ctx, "get", "pods", "-n", namespace); err != nil {
		return err
	}
	if err := d.apply(ctx, "groups.yaml"); err != nil {
		return err
	}
	if d.replicas, err = d.replicaCounts(ctx); err != nil {
		return err
	}
	d.cost, err = d.awaitRunning(ctx)
	return err
}

func (d *demo) sleep(ctx context.Context) error {
	d.Line("The working-hours clock is set to Monday 18:59:58 in Berlin.")
	if err := d.sandbox.SetClock(ctx, beforeClosing); err != nil {
		return err
	}
	if err := d.awaitReplicas(ctx, map[string]int32{"web": 0, "db": 0, "notebook": 0}); err != nil {
		return err
	}
	if err := d.waitFor(ctx, "the empty nodes to be removed", func() error { return d.noNodes(ctx) }); err != nil {
		return err
	}
	if err := d.run(ctx, "get", "nodes"); err != nil {
		return err
	}
	cost, err := d.showCost(ctx, 0)
	if err != nil {
		return err
	}
	d.Line("  The cost per hour fell from %s to %s.", text.Money(d.cost), text.Money(cost))
	if cost >= d.cost {
		return errors.New("the cost did not fall")
	}
	return nil
}

func (d *demo) wake(ctx context.Context) error {
	d.Line("The working-hours clock is set to Tuesday 07:59:58 in Berlin.")
	if err := d.sandbox.SetClock(ctx, beforeOpening); err != nil {
		return err
	}
	if err := d.awaitReplicas(ctx, d.replicas); err != nil {
		return err
	}
	_, err := d.awaitRunning(ctx)
	return err
}

func (d *demo) awaitReplicas(ctx context.Context, want map[string]int32) error {
	if err := d.waitFor(ctx, "the replica counts "+formatCounts(want), func() error {
		counts, err := d.replicaCounts(ctx)
		if err == nil && !maps.Equal(counts, want) {
			err = errors.New(formatCounts(counts))
		}
		return err
	}); err != nil {
		return err
	}
	if err := d.run(ctx, "get", "schedules"); err != nil {
		return err
	}
	workloads, err := d.workloads(ctx)
	d.Heading("Workloads in %s", namespace)
	d.Table([]string{"NAME", "REPLICAS", "REPLICAS BEFORE SLEEP"}, report.Rows(workloads, func(w hours.Workload) []string {
		return []string{w.Object.GetName(), fmt.Sprint(w.Replicas), w.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforeSleep]}
	}))
	return err
}

func formatCounts(counts map[string]int32) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		pairs = append(pairs, fmt.Sprintf("%s=%d", name, counts[name]))
	}
	return strings.Join(pairs, ", ")
}

// awaitRunning checks which nodes the pods run on, and returns the cost per hour.
func (d *demo) awaitRunning(ctx context.Context) (float64, error) {
	var pods []corev1.Pod
	if err := d.waitFor(ctx, "the pods to run", func() (err error) {
		pods, err = d.pods(ctx)
		for _, pod := range pods {
			if pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("pod %s is %s", pod.Name, pod.Status.Phase)
			}
		}
		if err == nil && len(pods) != podCount {
			err = fmt.Errorf("%d pods", len(pods))
		}
		return err
	}); err != nil {
		return 0, err
	}
	nodes, err := d.nodes(ctx)
	if err != nil {
		return 0, err
	}
	d.Heading("Pods in %s", namespace)
	d.Table([]string{"NAME", "STATUS", "SCHEDULER", "NODE", "MACHINE", "ZONE"}, report.Rows(pods, func(pod corev1.Pod) []string {
		labels := nodes[pod.Spec.NodeName].Labels
		return []string{pod.Name, string(pod.Status.Phase), pod.Spec.SchedulerName, pod.Spec.NodeName, labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelTopologyZone]}
	}))
	for _, pod := range pods {
		labels := nodes[pod.Spec.NodeName].Labels
		if zone := labels[corev1.LabelTopologyZone]; pod.Labels["app"] == "db" && zone != volumeZone {
			return 0, fmt.Errorf("the database is in %s and its volume is in %s", zone, volumeZone)
		}
		if group := labels[v1alpha1.LabelNodeGroup]; (pod.Labels["app"] == "notebook") != (group == "gpu") {
			return 0, fmt.Errorf("pod %s is on a node of group %s", pod.Name, group)
		}
	}
	return d.showCost(ctx, len(nodes))
}

// showCost waits until the groups' status counts that many nodes.
func (d *demo) showCost(ctx context.Context, nodes int) (cost float64, err error) {
	if err := d.waitFor(ctx, fmt.Sprintf("the groups to report %d nodes", nodes), func() error {
		var groups v1alpha1.NodeGroupList
		err := d.client.List(ctx, &groups)
		machines, ready := 0, 0
		cost = 0
		for _, group := range groups.Items {
			machines, ready, cost = machines+int(group.Status.Machines), ready+int(group.Status.ReadyNodes), cost+group.Status.CostPerHour.Amount()
		}
		if err == nil && (machines != nodes || ready != nodes) {
			err = fmt.Errorf("%d machines, %d ready", machines, ready)
		}
		return err
	}); err != nil {
		return 0, err
	}
	return v1alpha1.NewPrice(cost).Amount(), d.run(ctx, "get", "nodegroups")
}
