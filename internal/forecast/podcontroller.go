package forecast

import (
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/hours/podrecord"
)

// podController is an object that keeps a number of pods running, such as a Deployment or a Job.
type podController struct {
	kind     string
	object   client.Object
	template *corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	replicas int32
	// replicasField is the field that replicas comes from, for errors.
	replicasField string
	// scalesDown is true if working hours lower the count, so that surplus pods are deleted.
	scalesDown bool
}

// listPodControllers returns the workloads at the counts that working hours give them, then the kinds that never sleep.
func listPodControllers(ctx context.Context, reader client.Reader, entries []inputs.Entry) ([]podController, error) {
	replicated, err := listReplicaControllers(ctx, reader)
	if err != nil {
		return nil, err
	}
	var jobs batchv1.JobList
	if err := reader.List(ctx, &jobs, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	controllers := append(workloadControllers(entries), replicated...)
	for i := range jobs.Items {
		job := &jobs.Items[i]
		controllers = append(controllers, podController{
			kind: "Job", object: job, template: &job.Spec.Template, selector: job.Spec.Selector, replicas: desiredJobPods(job), replicasField: "spec.parallelism",
		})
	}
	return controllers, nil
}

func workloadControllers(entries []inputs.Entry) (controllers []podController) {
	var previousOwner string
	for _, entry := range entries {
		w := entry.Workload
		if w.Template == nil {
			continue
		}
		c := podControllerOf(w)
		c.replicas, c.scalesDown = entry.Decision.Replicas, entry.Decision.Replicas < w.Replicas
		if c.replicas > w.Replicas && w.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforeSleep] != "" {
			c.replicasField = "metadata.annotations[" + v1alpha1.AnnotationReplicasBeforeSleep + "]"
		}
		// A Notebook is sorted directly after the StatefulSet that it created. They share their pods, and the Notebook's count wins.
		if w.Kind == hours.Notebooks && podrecord.Owner(w) == previousOwner {
			set := &controllers[len(controllers)-1]
			set.replicas, set.scalesDown = c.replicas, c.scalesDown
			continue
		}
		controllers, previousOwner = append(controllers, c), podrecord.Owner(w)
	}
	return controllers
}

func podControllerOf(w hours.Workload) podController {
	c := podController{kind: w.Kind.Kind, object: w.Object, template: w.Template, selector: w.Selector, replicasField: "spec.replicas"}
	if w.Kind == hours.Notebooks {
		c.kind = "StatefulSet"
	}
	return c
}

// listReplicaControllers returns the ReplicaSets and ReplicationControllers that nothing else controls.
func listReplicaControllers(ctx context.Context, reader client.Reader) (controllers []podController, err error) {
	var replicaSets appsv1.ReplicaSetList
	var replicationControllers corev1.ReplicationControllerList
	if err := reader.List(ctx, &replicaSets, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	// Few roles allow this rare kind. In a live cluster its pods exist, and are planned for anyway.
	if err := reader.List(ctx, &replicationControllers, client.UnsafeDisableDeepCopy); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	add := func(kind string, object client.Object, template *corev1.PodTemplateSpec, selector *metav1.LabelSelector, replicas *int32) {
		if metav1.GetControllerOfNoCopy(object) == nil {
			controllers = append(controllers, podController{
				kind: kind, object: object, template: template, selector: selector, replicas: ptr.Deref(replicas, 1), replicasField: "spec.replicas",
			})
		}
	}
	for i := range replicaSets.Items {
		set := &replicaSets.Items[i]
		add("ReplicaSet", set, &set.Spec.Template, set.Spec.Selector, set.Spec.Replicas)
	}
	for i := range replicationControllers.Items {
		rc := &replicationControllers.Items[i]
		if rc.Spec.Template == nil {
			continue
		}
		selector := rc.Spec.Selector
		if len(selector) == 0 {
			selector = rc.Spec.Template.Labels
		}
		add("ReplicationController", rc, rc.Spec.Template, metav1.SetAsLabelSelector(selector), rc.Spec.Replicas)
	}
	if len(controllers) == 0 {
		return nil, nil
	}
	ranges, err := inputs.HPARanges(ctx, reader)
	for i := range controllers {
		c := &controllers[i]
		c.replicas = scaleByHPA(c.replicas, ranges[inputs.WorkloadKey{Namespace: c.object.GetNamespace(), Ref: hours.Ref{Kind: c.kind, Name: c.object.GetName()}}])
	}
	return controllers, err
}

func desiredJobPods(job *batchv1.Job) int32 {
	finished := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case finished, ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return min(parallelism, *job.Spec.Completions-job.Status.Succeeded)
	case job.Status.Succeeded > 0:
		// A Job without completions starts no more pods once one has succeeded.
		return 0
	}
	return parallelism
}

// selectsAsReplica reports whether a pod that matches the selector is one of the controller's replicas,
// although its owner reference does not name the controller.
func (c podController) selectsAsReplica(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch c.kind {
	case "ReplicaSet", "ReplicationController", "Job":
		// These adopt any orphan that they select.
		return owner == nil
	case "StatefulSet":
		// It adopts only orphans that have the name of one of its replicas.
		ordinal, hasPrefix := strings.CutPrefix(pod.Name, c.object.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 31)
		return owner == nil && hasPrefix && err == nil
	}
	// A Deployment or a Rollout owns its pods through ReplicaSets that are named NAME-HASH. A hash has no dash.
	if owner == nil || owner.Kind != "ReplicaSet" {
		return false
	}
	hash, hasPrefix := strings.CutPrefix(owner.Name, c.object.GetName()+"-")
	return owner.Name == c.object.GetName() || hasPrefix && !strings.Contains(hash, "-")
}
