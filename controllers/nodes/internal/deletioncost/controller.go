// Package deletioncost sets controller.kubernetes.io/pod-deletion-cost, so that Deployments that scale in all remove their pods
// from the same nodes. Those nodes then empty with fewer evictions.
package deletioncost

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
)

// Controller is keyed by node name. It has one worker, so that turning it on in a large cluster doesn't crowd out other writes.
type Controller struct{ Client client.Client }

// SetupWithManager adds the controller to a manager.
func (c *Controller) SetupWithManager(manager ctrl.Manager) error {
	toNode := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		if pod, _ := object.(*corev1.Pod); pod.Spec.NodeName != "" {
			return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: pod.Spec.NodeName}}}
		}
		return nil
	})
	changed := predicate.Or[client.Object](predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return ctrl.NewControllerManagedBy(manager).Named("deletion-cost").
		For(&corev1.Node{}, builder.WithPredicates(changed)).Watches(&corev1.Pod{}, toNode).Complete(c)
}

// Reconcile annotates the pods of one node.
func (c *Controller) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	node, group, pods := &corev1.Node{}, &v1alpha1.NodeGroup{}, &corev1.PodList{}
	if err := c.Client.Get(ctx, key.NamespacedName, node); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: node.Labels[v1alpha1.LabelNodeGroup]}, group, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if group.Spec.Paused {
		// Nothing else would bring this node back once the group is unpaused.
		return ctrl.Result{RequeueAfter: time.Minute}, nil
	}
	if err := c.Client.List(ctx, pods, client.MatchingFields{objects.IndexNodeName: node.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	var errs []error
	for i := range pods.Items {
		if cost := desiredCost(&pods.Items[i], node); cost != "" {
			errs = append(errs, objects.IgnoreConflict(c.annotate(ctx, &pods.Items[i], cost)))
		}
	}
	return ctrl.Result{}, errors.Join(errs...)
}

// annotate writes through the status subresource, which can change a pod's annotations but not its spec.
func (c *Controller) annotate(ctx context.Context, cached *corev1.Pod, cost string) error {
	before := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cached.Namespace, Name: cached.Name, ResourceVersion: cached.ResourceVersion}}
	pod := before.DeepCopy()
	pod.Annotations = map[string]string{corev1.PodDeletionCost: cost}
	if err := c.Client.Status().Patch(ctx, pod, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("set the deletion cost of pod %s/%s: %w", cached.Namespace, cached.Name, err)
	}
	return nil
}
