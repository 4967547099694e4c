package nodes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// launch creates the plan's NodeRequests, except in the groups that are held.
func (p *planning) launch(ctx context.Context, cluster *plan.Snapshot, launches []plan.Launch, held map[string]error) error {
	due := slices.DeleteFunc(slices.Clone(launches), func(launch plan.Launch) bool { return launch.Paused || held[launch.Group] != nil })
	if len(due) == 0 {
		return nil
	}
	if err := p.confirmRequests(ctx, cluster); err != nil {
		return err
	}
	pods := map[string]*corev1.Pod{}
	for _, pod := range cluster.Pods {
		if pod.Spec.NodeName == "" {
			pods[pod.Namespace+"/"+pod.Name] = pod
		}
	}
	return each(due, func(launch plan.Launch) error {
		request := requestFor(launch)
		if at := slices.IndexFunc(cluster.Groups, func(g plan.Group) bool { return g.Name == launch.Group }); at >= 0 {
			bought, _ := offering.Find(cluster.Groups[at].Offerings, offering.KeyOf(request))
			request.Spec.Labels, request.Spec.Taints = maps.Clone(bought.Labels), slices.Clone(bought.Taints)
		}
		switch err := p.client.Create(ctx, request); {
		case apierrors.IsAlreadyExists(err):
			// Another leader has made this launch, and its request brings on another plan.
			return nil
		case err != nil:
			return fmt.Errorf("request a machine of group %s: %w", launch.Group, err)
		}
		p.recordLaunch(ctx, request, launch, pods)
		return nil
	})
}

// confirmRequests fails if the plan was made without a request that exists, whoever wrote it.
// Acting on such a plan would buy the same machines again.
func (p *planning) confirmRequests(ctx context.Context, cluster *plan.Snapshot) error {
	known := sets.New[types.UID]()
	for i := range cluster.Requests {
		known.Insert(cluster.Requests[i].UID)
	}
	var stored metav1.PartialObjectMetadataList
	stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NodeRequestList"))
	if err := p.live.List(ctx, &stored); err != nil {
		return fmt.Errorf("list NodeRequests: %w", err)
	}
	for i := range stored.Items {
		if !known.Has(stored.Items[i].UID) {
			return errStaleCache
		}
	}
	return nil
}

func requestFor(launch plan.Launch) *v1alpha1.NodeRequest {
	return &v1alpha1.NodeRequest{
		// It has no owner: the garbage collector must never be able to end a machine.
		ObjectMeta: metav1.ObjectMeta{
			Name:       launch.Name,
			Labels:     map[string]string{v1alpha1.LabelNodeGroup: launch.Group},
			Finalizers: []string{v1alpha1.Finalizer},
		},
		Spec: v1alpha1.NodeRequestSpec{
			Group: launch.Group, Machine: launch.Machine, Zone: launch.Zone, NeedsZone: launch.NeedsZone, CapacityType: launch.CapacityType,
			PricePerHour: v1alpha1.NewPrice(launch.PricePerHour), PriceEstimated: launch.PriceEstimated, Allocatable: launch.Allocatable.DeepCopy(),
			Pods: launch.Pods, Workloads: launch.Workloads, Replaces: launch.Replaces,
		},
	}
}
