package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/internal/text"
)

// These must match the files in examples/plan.
const (
	namespace  = "shop"
	volumeZone = "us-east-1b"
	podCount   = 5
)

func (d *demo) optIn(ctx context.Context) error {
	if err := errors.Join(d.run(ctx, "get", "nodes"), d.noNodes(ctx)); err != nil {
		return err
	}
	if err := d.apply(ctx, "platform.yaml"); err != nil {
		return err
	}
	if err := d.run(ctx, "get", "namespaces", namespace, metav1.NamespaceDefault, "-L", v1alpha1.LabelInject+","+v1alpha1.LabelSchedule); err != nil {
		return err
	}
	return d.waitFor(ctx, "the volume to be bound and the global variables to be mirrored", func() error {
		claim := &corev1.PersistentVolumeClaim{}
		if err := d.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "data-db-0"}, claim); err != nil {
			return err
		}
		if claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("the claim is %s", claim.Status.Phase)
		}
		return d.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "podtide-region"}, &corev1.ConfigMap{})
	})
}

func (d *demo) mutate(ctx context.Context) error {
	if err := d.apply(ctx, "workloads.yaml"); err != nil {
		return err
	}
	var pods []corev1.Pod
	if err := d.waitFor(ctx, "the pods to be created", func() (err error) {
		if pods, err = d.pods(ctx); err == nil && len(pods) != podCount {
			err = fmt.Errorf("%d pods", len(pods))
		}
		return err
	}); err != nil {
		return err
	}
	for _, want := range []struct{ app, applied string }{{"web", "env,scheduler,wait"}, {"db", "env,scheduler,zone"}, {"notebook", "env,gpu,scheduler"}} {
		pod := &pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["app"] == want.app })]
		if err := d.showMutation(ctx, pod); err != nil {
			return err
		}
		if applied := pod.Annotations[v1alpha1.AnnotationApplied]; applied != want.applied || pod.Spec.SchedulerName != sandbox.PackingScheduler {
			return fmt.Errorf("pod %s has the policies %q and the scheduler %s; want %q and %s", pod.Name, applied, pod.Spec.SchedulerName, want.applied, sandbox.PackingScheduler)
		}
	}
	return d.showUnmutatedPod(ctx)
}

// showMutation compares the pod with a dry run of the same template in a namespace that has not opted in,
// so that the diff has Podtide's changes and none of Kubernetes' own defaults.
func (d *demo) showMutation(ctx context.Context, mutated *corev1.Pod) error {
	w, err := d.workload(ctx, mutated.Labels["app"])
	if err != nil {
		return err
	}
	original := &corev1.Pod{ObjectMeta: *w.Template.ObjectMeta.DeepCopy(), Spec: *w.Template.Spec.DeepCopy()}
	original.Namespace, original.Name = metav1.NamespaceDefault, mutated.Name
	// The workload's controller sets these, and the token volume has a random name. They aren't Podtide's changes.
	original.Spec.Hostname, original.Spec.Subdomain, original.Spec.Volumes = mutated.Spec.Hostname, mutated.Spec.Subdomain, mutated.Spec.Volumes
	if err := d.client.Create(ctx, original, client.DryRunAll); err != nil {
		return err
	}
	changes, err := text.DiffObjects("pod "+mutated.Name, original.Spec, mutated.Spec)
	d.Heading("Pod %s was mutated by these policies: %s", mutated.Name, mutated.Annotations[v1alpha1.AnnotationApplied])
	d.Diff("  ", changes)
	return err
}

func (d *demo) showUnmutatedPod(ctx context.Context) error {
	if err := d.run(ctx, "run", "bystander", "--image=nginx:1.29", "--annotations="+v1alpha1.AnnotationWaitFor+"=tcp://db:5432"); err != nil {
		return err
	}
	pod := &corev1.Pod{}
	if err := d.client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "bystander"}, pod); err != nil {
		return err
	}
	applied := pod.Annotations[v1alpha1.AnnotationApplied]
	d.Line("  This pod's namespace has not opted in. Its scheduler is %s, it has %d init containers, and the policies applied to it are: %s.",
		pod.Spec.SchedulerName, len(pod.Spec.InitContainers), cmp.Or(applied, "none"))
	if applied != "" || pod.Spec.SchedulerName != corev1.DefaultSchedulerName || len(pod.Spec.InitContainers) > 0 || len(pod.Spec.Containers[0].EnvFrom) > 0 {
		return errors.New("a pod in a namespace that has not opted in was changed")
	}
	return d.run(ctx, "delete", "pod", pod.Name)
}
