package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/report"
)

// The clock is set to just before each boundary, so that the controller's own timer is what fires.
var (
	beforeClosing = time.Date(2027, time.March, 15, 17, 59, 58, 0, time.UTC)
	beforeOpening = time.Date(2027, time.March, 16, 6, 59, 58, 0, time.UTC)
)

func (p *play) grow(ctx context.Context) (err error) {
	if err := p.run(ctx, "get", "pods", "-n", namespace); err != nil {
		return err
	}
	if err := p.apply(ctx, "groups.yaml"); err != nil {
		return err
	}
	if p.replicas, err = p.replicaCounts(ctx); err != nil {
		return err
	}
	p.cost, err = p.awaitRunning(ctx)
	return err
}

func (p *play) sleep(ctx context.Context) error {
	p.Line("The working-hours clock is set to Monday 18:59:58 in Berlin.")
	if err := p.sandbox.SetClock(ctx, beforeClosing); err != nil {
		return err
	}
	if err := p.awaitReplicas(ctx, map[string]int32{"web": 0, "db": 0, "notebook": 0}); err != nil {
		return err
	}
	if err := p.until(ctx, "the empty nodes to be removed", func() error { return p.noNodes(ctx) }); err != nil {
		return err
	}
	if err := p.run(ctx, "get", "nodes"); err != nil {
		return err
	}
	cost, err := p.showCost(ctx, 0)
	if err != nil {
		return err
	}
	p.Line("  The cost per hour fell from %s to %s.", report.Money(p.cost), report.Money(cost))
	if cost >= p.cost {
		return errors.New("the cost did not fall")
	}
	return nil
}

func (p *play) wake(ctx context.Context) error {
	p.Line("The working-hours clock is set to Tuesday 07:59:58 in Berlin.")
	if err := p.sandbox.SetClock(ctx, beforeOpening); err != nil {
		return err
	}
	if err := p.awaitReplicas(ctx, p.replicas); err != nil {
		return err
	}
	_, err := p.awaitRunning(ctx)
	return err
}

func (p *play) awaitReplicas(ctx context.Context, want map[string]int32) error {
	if err := p.until(ctx, fmt.Sprint("the replica counts ", want), func() error {
		counts, err := p.replicaCounts(ctx)
		if err == nil && !maps.Equal(counts, want) {
			err = fmt.Errorf("%v", counts)
		}
		return err
	}); err != nil {
		return err
	}
	if err := p.run(ctx, "get", "schedules"); err != nil {
		return err
	}
	workloads, err := p.workloads(ctx)
	p.Heading("Workloads in %s", namespace)
	p.Table([]string{"NAME", "REPLICAS", "SAVED FOR THE MORNING"}, report.Rows(workloads, func(w scaled) []string {
		return []string{w.Object.GetName(), fmt.Sprint(w.Replicas), w.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforeSleep]}
	}))
	return err
}

// awaitRunning checks where the pods landed, and returns the cost per hour.
func (p *play) awaitRunning(ctx context.Context) (float64, error) {
	var pods []corev1.Pod
	if err := p.until(ctx, "the pods to run", func() (err error) {
		pods, err = p.pods(ctx)
		for _, pod := range pods {
			if pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("pod %s is %s", pod.Name, pod.Status.Phase)
			}
		}
		if err == nil && len(pods) != allPods {
			err = fmt.Errorf("%d pods", len(pods))
		}
		return err
	}); err != nil {
		return 0, err
	}
	nodes, err := p.nodes(ctx)
	if err != nil {
		return 0, err
	}
	p.Heading("Pods in %s", namespace)
	p.Table([]string{"NAME", "STATUS", "BOUND BY", "NODE", "MACHINE", "ZONE"}, report.Rows(pods, func(pod corev1.Pod) []string {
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
	return p.showCost(ctx, len(nodes))
}

// showCost waits until the groups' status counts that many nodes.
func (p *play) showCost(ctx context.Context, nodes int) (cost float64, err error) {
	if err := p.until(ctx, fmt.Sprintf("the groups to report %d nodes", nodes), func() error {
		var groups v1alpha1.NodeGroupList
		err := p.client.List(ctx, &groups)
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
	return v1alpha1.NewPrice(cost).Amount(), p.run(ctx, "get", "nodegroups")
}
