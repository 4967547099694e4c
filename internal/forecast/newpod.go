package forecast

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// revisionLabels holds, by kind of controller, the label that tells one revision's pods from another's.
// Spread constraints and pod affinity select on it through matchLabelKeys.
var revisionLabels = map[string]string{
	"Deployment":  appsv1.DefaultDeploymentUniqueLabelKey,
	"Rollout":     "rollouts-pod-template-hash",
	"StatefulSet": appsv1.ControllerRevisionHashLabelKey,
	"DaemonSet":   appsv1.ControllerRevisionHashLabelKey,
}

// revision returns the revision of the newest existing pod, so that new replicas are counted with it.
// If there is none, it makes up a value that no other controller has.
func (c podController) revision(existing []*corev1.Pod) string {
	label := revisionLabels[c.kind]
	var newest *corev1.Pod
	for _, pod := range existing {
		if pod.Labels[label] != "" && (newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest = pod
		}
	}
	if newest != nil {
		return newest.Labels[label]
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(title(c.kind, c.object))))
}

// newPod returns a pod from the template, with the owner and the labels that the controller gives all its pods.
func (c podController) newPod(name, revision string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *c.template.ObjectMeta.DeepCopy(), Spec: *c.template.Spec.DeepCopy()}
	pod.Namespace, pod.Name = c.object.GetNamespace(), name
	if label, hasRevisions := revisionLabels[c.kind]; hasRevisions {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, label, revision)
	}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: c.kind, Name: c.object.GetName(), Controller: new(true)}
	switch c.kind {
	case "Deployment", "Rollout":
		owner.Kind, owner.Name = "ReplicaSet", owner.Name+"-"+revision
	case "DaemonSet":
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "pod-template-generation", cmp.Or(c.object.GetAnnotations()[appsv1.DeprecatedTemplateGeneration], "1"))
	case "ReplicationController":
		owner.APIVersion = "v1"
	}
	if job, isJob := c.object.(*batchv1.Job); isJob {
		owner.APIVersion = "batch/v1"
		if !ptr.Deref(job.Spec.ManualSelector, false) {
			uid := cmp.Or(string(job.UID), revision)
			pod.Labels = labels.Merge(pod.Labels, labels.Set{
				batchv1.JobNameLabel: job.Name, "job-name": job.Name, batchv1.ControllerUidLabel: uid, "controller-uid": uid,
			})
		}
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	return pod
}

// hasPodIdentity reports whether each replica has an index of its own, as in a StatefulSet or an Indexed Job.
func (c podController) hasPodIdentity() bool {
	job, isJob := c.object.(*batchv1.Job)
	return c.kind == "StatefulSet" || isJob && ptr.Deref(job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (c podController) setPodIdentity(pod *corev1.Pod, ordinal int) {
	switch {
	case c.kind == "StatefulSet":
		podutil.SetStatefulSetLabels(pod, ordinal)
	case c.hasPodIdentity():
		metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(ordinal))
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(ordinal))
	}
}

// completionIndexes returns the indexes that the pods of an Indexed Job hold.
func completionIndexes(pods []*corev1.Pod) sets.Set[int] {
	indexes := sets.New[int]()
	for _, pod := range pods {
		if index, err := strconv.Atoi(pod.Labels[batchv1.JobCompletionIndexAnnotation]); err == nil {
			indexes.Insert(index)
		}
	}
	return indexes
}
