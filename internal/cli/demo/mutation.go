package demo

import (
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

// What the files in examples/plan hold.
const (
	namespace  = "shop"
	volumeZone = "us-east-1b"
	allPods    = 5
)

func (p *play) optIn(ctx context.Context) error {
	if err := errors.Join(p.run(ctx, "get", "nodes"), p.noNodes(ctx)); err != nil {
		return err
	}
	if err := p.apply(ctx, "platform.yaml"); err != nil {
		return err
	}
	if err := p.run(ctx, "get", "namespaces", namespace, metav1.NamespaceDefault, "-L", v1alpha1.LabelInject+","+v1alpha1.LabelSchedule); err != nil {
		return err
	}
	return p.until(ctx, "the volume to be bound and the global variables to be mirrored", func() error {
		claim := &corev1.PersistentVolumeClaim{}
		if err := p.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "data-db-0"}, claim); err != nil {
			return err
		}
		if claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("the claim is %s", claim.Status.Phase)
		}
		return p.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "podtide-region"}, &corev1.ConfigMap{})
	})
}

func (p *play) shape(ctx context.Context) error {
	if err := p.apply(ctx, "workloads.yaml"); err != nil {
		return err
	}
	var pods []corev1.Pod
	if err := p.until(ctx, "the pods to be created", func() (err error) {
		if pods, err = p.pods(ctx); err == nil && len(pods) != allPods {
			err = fmt.Errorf("%d pods", len(pods))
		}
		return err
	}); err != nil {
		return err
	}
	for _, want := range []struct{ app, applied string }{{"web", "env,scheduler,wait"}, {"db", "env,scheduler,zone"}, {"notebook", "env,gpu,scheduler"}} {
		pod := &pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["app"] == want.app })]
		if err := p.showShaping(ctx, pod); err != nil {
			return err
		}
		if applied := pod.Annotations[v1alpha1.AnnotationApplied]; applied != want.applied || pod.Spec.SchedulerName != sandbox.PackingScheduler {
			return fmt.Errorf("pod %s has the policies %q and the scheduler %s; want %q and %s", pod.Name, applied, pod.Spec.SchedulerName, want.applied, sandbox.PackingScheduler)
		}
	}
	return p.showBystander(ctx)
}

// showShaping compares the pod with what the API server makes of the same template in a namespace that has not opted in,
// so that the diff holds Podtide's changes and none of Kubernetes' own defaults.
func (p *play) showShaping(ctx context.Context, shaped *corev1.Pod) error {
	w, err := p.workload(ctx, shaped.Labels["app"])
	if err != nil {
		return err
	}
	plain := &corev1.Pod{ObjectMeta: *w.Template.ObjectMeta.DeepCopy(), Spec: *w.Template.Spec.DeepCopy()}
	plain.Namespace, plain.Name = metav1.NamespaceDefault, shaped.Name
	// These come from the workload's controller and the token's random name.
	plain.Spec.Hostname, plain.Spec.Subdomain, plain.Spec.Volumes = shaped.Spec.Hostname, shaped.Spec.Subdomain, shaped.Spec.Volumes
	if err := p.client.Create(ctx, plain, client.DryRunAll); err != nil {
		return err
	}
	changes, err := text.DiffObjects("pod "+shaped.Name, plain.Spec, shaped.Spec)
	p.Heading("Pod %s was shaped by: %s", shaped.Name, shaped.Annotations[v1alpha1.AnnotationApplied])
	p.Diff("  ", changes)
	return err
}

func (p *play) showBystander(ctx context.Context) error {
	if err := p.run(ctx, "run", "bystander", "--image=nginx:1.29", "--annotations="+v1alpha1.AnnotationWaitFor+"=tcp://db:5432"); err != nil {
		return err
	}
	pod := &corev1.Pod{}
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "bystander"}, pod); err != nil {
		return err
	}
	applied := pod.Annotations[v1alpha1.AnnotationApplied]
	p.Line("  Its namespace has not opted in. It has the scheduler %s, %d init containers, and the policies %q.", pod.Spec.SchedulerName, len(pod.Spec.InitContainers), applied)
	if applied != "" || pod.Spec.SchedulerName != corev1.DefaultSchedulerName || len(pod.Spec.InitContainers) > 0 || len(pod.Spec.Containers[0].EnvFrom) > 0 {
		return errors.New("a pod in a namespace that has not opted in was changed")
	}
	return p.run(ctx, "delete", "pod", pod.Name)
}
