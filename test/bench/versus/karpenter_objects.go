package main

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	karpenterapis "sigs.k8s.io/karpenter/pkg/apis"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/scene"
)

const (
	nodeClassName     = "default"
	capacityTypeLabel = "karpenter.sh/capacity-type"
)

var (
	nodePoolKind  = schema.GroupVersionKind{Group: karpenterapis.Group, Version: "v1", Kind: "NodePool"}
	nodeClassKind = schema.GroupVersionKind{Group: kwokapis.Group, Version: "v1alpha1", Kind: "KWOKNodeClass"}

	// kwokOverhead is what the kwok provider takes off an instance type's resources.
	kwokOverhead = scene.Resources("cpu=100m memory=10Mi")
)

func newObject(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetName(name)
	return object
}

func installCRDs(ctx context.Context, c *rig.Cluster) error {
	crds := slices.Concat(karpenterapis.CRDs, kwokapis.CRDs)
	for _, crd := range crds {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return err
		}
		if err := c.Create(ctx, &unstructured.Unstructured{Object: fields}); err != nil {
			return err
		}
	}
	return c.Await(ctx, func() (waitingFor string, _ error) {
		for _, crd := range crds {
			var list unstructured.UnstructuredList
			list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind + "List"})
			if err := c.List(ctx, &list); err != nil {
				waitingFor = crd.Name + " to be served: " + err.Error()
			}
		}
		return waitingFor, nil
	})
}

// nodePool offers the same machines as the group, with the same taints.
func nodePool(group *v1alpha1.NodeGroup) *unstructured.Unstructured {
	var types []string
	for _, machine := range group.Spec.Machines {
		types = append(types, string(machine.Type))
	}
	pool := newObject(nodePoolKind, group.Name)
	pool.Object["spec"] = map[string]any{
		"template": map[string]any{"spec": map[string]any{
			"nodeClassRef": map[string]string{"group": nodeClassKind.Group, "kind": nodeClassKind.Kind, "name": nodeClassName},
			"requirements": []corev1.NodeSelectorRequirement{in(corev1.LabelInstanceTypeStable, types...), in(capacityTypeLabel, "on-demand")},
			"taints":       group.Spec.Taints,
		}},
		"disruption": map[string]any{
			"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "Never",
			"budgets": []map[string]string{{"nodes": *budget}},
		},
	}
	return pool
}

func in(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// instanceTypes returns the groups' machines in the kwok provider's file format.
func instanceTypes(groups []*v1alpha1.NodeGroup) ([]byte, error) {
	type offering struct {
		Price        float64
		Available    bool
		Requirements []corev1.NodeSelectorRequirement
	}
	type instanceType struct {
		Name             string              `json:"name"`
		Architecture     string              `json:"architecture"`
		OperatingSystems []corev1.OSName     `json:"operatingSystems"`
		Resources        corev1.ResourceList `json:"resources"`
		Offerings        []offering          `json:"offerings"`
	}
	var types []instanceType
	for _, group := range groups {
		for _, machine := range group.Spec.Machines {
			t := instanceType{Name: string(machine.Type), Architecture: "amd64", OperatingSystems: []corev1.OSName{corev1.Linux}, Resources: machine.Allocatable.DeepCopy()}
			for name, overhead := range kwokOverhead {
				amount := t.Resources[name]
				amount.Add(overhead)
				t.Resources[name] = amount
			}
			for _, zone := range group.Spec.Zones {
				t.Offerings = append(t.Offerings, offering{
					Price: machine.PricePerHour.Amount(), Available: true,
					Requirements: []corev1.NodeSelectorRequirement{in(scene.Zone, string(zone)), in(capacityTypeLabel, "on-demand")},
				})
			}
			types = append(types, t)
		}
	}
	return json.Marshal(types)
}
