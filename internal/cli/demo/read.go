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

type scaled = hours.Workload

func (p *play) pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := p.client.List(ctx, &pods, client.InNamespace(namespace))
	return pods.Items, err
}

func (p *play) nodes(ctx context.Context) (map[string]corev1.Node, error) {
	var list corev1.NodeList
	err := p.client.List(ctx, &list, client.HasLabels{v1alpha1.LabelNodeGroup})
	nodes := map[string]corev1.Node{}
	for _, node := range list.Items {
		nodes[node.Name] = node
	}
	return nodes, err
}

func (p *play) noNodes(ctx context.Context) error {
	nodes, err := p.nodes(ctx)
	if len(nodes) > 0 {
		return fmt.Errorf("there are %d nodes", len(nodes))
	}
	return err
}

func (p *play) workloads(ctx context.Context) ([]scaled, error) {
	var workloads []scaled
	for _, kind := range []*hours.Kind{hours.Deployments, hours.StatefulSets} {
		objects, err := inputs.List(ctx, p.client, kind, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			workloads = append(workloads, kind.Read(object))
		}
	}
	return workloads, nil
}

func (p *play) workload(ctx context.Context, name string) (scaled, error) {
	workloads, err := p.workloads(ctx)
	if err != nil {
		return scaled{}, err
	}
	for _, w := range workloads {
		if w.Object.GetName() == name {
			return w, nil
		}
	}
	return scaled{}, fmt.Errorf("there is no workload %s", name)
}

func (p *play) replicaCounts(ctx context.Context) (map[string]int32, error) {
	workloads, err := p.workloads(ctx)
	counts := map[string]int32{}
	for _, w := range workloads {
		counts[w.Object.GetName()] = w.Replicas
	}
	return counts, err
}
