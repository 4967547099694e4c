package demo

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
)

func (d *demo) pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := d.client.List(ctx, &pods, client.InNamespace(namespace))
	return pods.Items, err
}

func (d *demo) nodes(ctx context.Context) (map[string]corev1.Node, error) {
	var list corev1.NodeList
	err := d.client.List(ctx, &list, client.HasLabels{v1alpha1.LabelNodeGroup})
	nodes := map[string]corev1.Node{}
	for _, node := range list.Items {
		nodes[node.Name] = node
	}
	return nodes, err
}

func (d *demo) noNodes(ctx context.Context) error {
	nodes, err := d.nodes(ctx)
	if len(nodes) > 0 {
		return fmt.Errorf("there are %d nodes", len(nodes))
	}
	return err
}

func (d *demo) workloads(ctx context.Context) ([]hours.Workload, error) {
	var workloads []hours.Workload
	for _, kind := range []*hours.Kind{hours.Deployments, hours.StatefulSets} {
		objects, err := inputs.List(ctx, d.client, kind, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			workloads = append(workloads, kind.Read(object))
		}
	}
	return workloads, nil
}

func (d *demo) workload(ctx context.Context, name string) (hours.Workload, error) {
	workloads, err := d.workloads(ctx)
	if err != nil {
		return hours.Workload{}, err
	}
	for _, w := range workloads {
		if w.Object.GetName() == name {
			return w, nil
		}
	}
	return hours.Workload{}, fmt.Errorf("there is no workload %s", name)
}

func (d *demo) replicaCounts(ctx context.Context) (map[string]int32, error) {
	workloads, err := d.workloads(ctx)
	counts := map[string]int32{}
	for _, w := range workloads {
		counts[w.Object.GetName()] = w.Replicas
	}
	return counts, err
}
