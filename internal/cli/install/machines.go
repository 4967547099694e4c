package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;patch
// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups,verbs=get;list;patch
// +kubebuilder:rbac:groups=podtide.io,resources=noderequests,verbs=get;list;patch;delete
// +kubebuilder:rbac:groups=podtide.io,resources=disruptions,verbs=deletecollection

// releaseMachines leaves every machine running and schedulable. A later install adopts them.
func (u *Uninstaller) releaseMachines(ctx context.Context, result *Result) error {
	var (
		nodes    corev1.NodeList
		groups   v1alpha1.NodeGroupList
		requests v1alpha1.NodeRequestList
		errs     []error
	)
	for _, list := range []client.ObjectList{&nodes, &groups, &requests} {
		if err := u.Client.List(ctx, list); !meta.IsNoMatchError(err) {
			errs = append(errs, err)
		}
	}
	for i := range nodes.Items {
		errs = append(errs, patchWithRetry(ctx, u.Client, &nodes.Items[i], uncordonAndUntaint))
	}
	if err := u.Client.DeleteAllOf(ctx, &v1alpha1.Disruption{}); !meta.IsNoMatchError(err) {
		errs = append(errs, err)
	}
	for i := range groups.Items {
		errs = append(errs, patchWithRetry(ctx, u.Client, &groups.Items[i], removeFinalizer))
	}
	for i := range requests.Items {
		err := patchWithRetry(ctx, u.Client, &requests.Items[i], removeFinalizer)
		if request := &requests.Items[i]; err == nil {
			// The finalizer had to go first. If it were left on a deleted NodeRequest, the next install would terminate the machine.
			err = u.Client.Delete(ctx, request, client.Preconditions{UID: &request.UID, ResourceVersion: &request.ResourceVersion})
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("release the machines: %w", err)
	}
	result.Machines = len(slices.DeleteFunc(requests.Items, func(r v1alpha1.NodeRequest) bool {
		return r.Status.Phase == v1alpha1.PhaseFailed || nodestate.ProviderID(&r) == ""
	}))
	return nil
}

func uncordonAndUntaint(node *corev1.Node) {
	plan.Marks{}.WriteTo(node)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintUnregistered })
}

func removeFinalizer[T client.Object](object T) {
	controllerutil.RemoveFinalizer(object, v1alpha1.Finalizer)
}

// patchWithRetry edits an object in place and patches it. After a conflict it reads the object again and retries.
func patchWithRetry[S any, T interface {
	*S
	client.Object
}](ctx context.Context, c client.Client, object T, edit func(T)) error {
	key, stale := client.ObjectKeyFromObject(object), false
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if stale {
			*object = *new(S)
			if err := c.Get(ctx, key, object); err != nil {
				return err
			}
		}
		stale = true
		before, _ := object.DeepCopyObject().(T)
		if edit(object); equality.Semantic.DeepEqual(before, object) {
			return nil
		}
		return c.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}))
}
