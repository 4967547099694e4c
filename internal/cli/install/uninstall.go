// Package install is what an installer cannot do with manifests alone: upgrading the CRDs, and leaving a cluster
// that works without Podtide. It ends no machine, and every step can be run again.
package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/hours/override"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=podtide,verbs=delete
// +kubebuilder:rbac:groups="",resources=pods;namespaces,verbs=list
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=get;list;patch
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=get;list;patch
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get;list;patch
// +kubebuilder:rbac:groups=keda.sh,resources=scaledobjects,verbs=get;list;patch
// +kubebuilder:rbac:groups=kubeflow.org,resources=notebooks,verbs=get;list;patch

// Uninstaller readies a cluster for Podtide's manifests to be deleted.
type Uninstaller struct {
	Client    client.Client
	Discovery discovery.DiscoveryInterface
	// Namespace is Podtide's own.
	Namespace     string
	Out, Warnings *report.Printer
}

// Run stops at a failure only while the controllers may still be running, since they would undo the rest.
func (u *Uninstaller) Run(ctx context.Context) error {
	if err := u.checkNamespace(ctx); err != nil {
		return err
	}
	// First, or the pods of what wakes would be handed to a scheduler that is about to go.
	configuration := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.WebhookConfiguration}}
	if err := u.Client.Delete(ctx, configuration); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("remove the webhook: %w", err)
	}
	u.Out.Line("The webhook is no longer called.")
	if err := u.stopControllers(ctx); err != nil {
		return fmt.Errorf("stop the controllers: %w", err)
	}
	u.Out.Line("The controllers have stopped.")
	return errors.Join(u.releaseMachines(ctx), u.wake(ctx), u.rescheduleWaitingPods(ctx))
}

func (u *Uninstaller) wake(ctx context.Context) error {
	kinds, kindsErr := override.Kinds(ctx, u.Discovery, u.Client, true)
	// The chart's Job may list the custom resources that the controllers could, and those are all that can be asleep.
	kinds = slices.DeleteFunc(kinds, func(kind *hours.Kind) bool {
		if slices.Contains(hours.Kinds, kind) {
			return false
		}
		_, err := inputs.List(ctx, u.Client, kind, client.Limit(1))
		if apierrors.IsForbidden(err) {
			u.Warnings.Line("warning: %s may not be listed, so any are left as they are", kind.CRD)
		}
		return apierrors.IsForbidden(err)
	})
	result, err := override.Apply(ctx, u.Client, kinds, override.Request{State: v1alpha1.StateAwake, Now: time.Now(), Restore: true})
	for _, warning := range result.Warnings {
		u.Warnings.Line("warning: %s", warning)
	}
	for _, change := range result.Changed {
		u.Out.Line("%s is restored", change.Title)
	}
	return errors.Join(kindsErr, err)
}

// rescheduleWaitingPods has the pods that wait for the packing scheduler made again, since a pod's scheduler can't be changed.
func (u *Uninstaller) rescheduleWaitingPods(ctx context.Context) error {
	var pods corev1.PodList
	if err := u.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": "", "spec.schedulerName": v1alpha1.Scheduler}); err != nil {
		return fmt.Errorf("list the pods that wait for %s: %w", v1alpha1.Scheduler, err)
	}
	var errs []error
	for i := range pods.Items {
		pod := &pods.Items[i]
		name := client.ObjectKeyFromObject(pod)
		// A Job would count its pod as failed, and a bare pod would be lost.
		if owner := metav1.GetControllerOf(pod); owner == nil || !slices.Contains([]string{"ReplicaSet", "StatefulSet", "ReplicationController"}, owner.Kind) {
			u.Warnings.Line("warning: pod %s waits for %s and will stay pending; create it again", name, v1alpha1.Scheduler)
			continue
		}
		eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}}}
		switch err := u.Client.SubResource("eviction").Create(ctx, pod, eviction); {
		case err == nil:
			u.Out.Line("Pod %s was waiting for %s, and is made again", name, v1alpha1.Scheduler)
		case apierrors.IsConflict(err):
			u.Warnings.Line("warning: pod %s has just changed; if it stays pending, delete it", name)
		case !apierrors.IsNotFound(err):
			errs = append(errs, fmt.Errorf("evict the pending pod %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}
