package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/mutation/facts"
)

// +kubebuilder:rbac:groups=apps,resources=deployments,resourceNames=podtide-controllers,verbs=delete,namespace=podtide-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=podtide-nodes;podtide-hours,verbs=get,namespace=podtide-system

const (
	controllersName = "podtide-controllers"
	// stopTimeout is long enough for a pod's grace period to end, and then for a crashed leader's Lease to expire.
	stopTimeout = 2 * time.Minute
)

var controllersLabels = client.MatchingLabels{v1alpha1.LabelApp: v1alpha1.App, v1alpha1.LabelComponent: v1alpha1.ComponentControllers}

// WrongNamespaceError says that Podtide is installed in a different namespace from the one given.
type WrongNamespaceError struct{ Asked, Found string }

func (e *WrongNamespaceError) Error() string {
	return fmt.Sprintf("Podtide runs in the namespace %s and not in %s, so nothing was changed; pass -n %[1]s", e.Found, e.Asked)
}

func (u *Uninstaller) checkNamespace(ctx context.Context) error {
	var found appsv1.DeploymentList
	if err := u.Client.List(ctx, &found, client.MatchingLabels{v1alpha1.LabelApp: v1alpha1.App}); err != nil {
		return err
	}
	if len(found.Items) > 0 && !slices.ContainsFunc(found.Items, func(d appsv1.Deployment) bool { return d.Namespace == u.Namespace }) {
		return &WrongNamespaceError{Asked: u.Namespace, Found: found.Items[0].Namespace}
	}
	return nil
}

func (u *Uninstaller) stopControllers(ctx context.Context) error {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: u.Namespace, Name: controllersName}}
	if err := u.Client.Delete(ctx, deployment); client.IgnoreNotFound(err) != nil {
		return err
	}
	var running string
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, stopTimeout, true, func(context.Context) (done bool, err error) {
		running, err = u.stillRunning(ctx, time.Now())
		return running == "", err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%s; stop it, and run this again", running)
	}
	return err
}

// stillRunning describes a controller that has not stopped, or returns "". Leases reveal controllers that run outside the Deployment.
func (u *Uninstaller) stillRunning(ctx context.Context, now time.Time) (string, error) {
	var pods corev1.PodList
	if err := u.Client.List(ctx, &pods, client.InNamespace(u.Namespace), controllersLabels); err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		// A pod on an unreachable node stays Terminating for ever.
		if overdue := pod.DeletionTimestamp != nil && now.After(pod.DeletionTimestamp.Time); !overdue && !podutil.IsFinished(&pod) {
			return "pod " + pod.Name + " is still running", nil
		}
	}
	for _, name := range []string{"podtide-nodes", "podtide-hours"} {
		var lease coordinationv1.Lease
		if err := u.Client.Get(ctx, client.ObjectKey{Namespace: u.Namespace, Name: name}, &lease); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if facts.IsHeld(&lease, now) {
			return *lease.Spec.HolderIdentity + " still holds the Lease " + name, nil
		}
	}
	return "", nil
}
