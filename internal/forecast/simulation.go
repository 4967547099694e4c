package forecast

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/hours/podrecord"
	"github.com/podtide/podtide/internal/mutation"
)

// maxPods is Kubernetes' own limit for a cluster. It keeps a slip of the keyboard from using up the machine's memory.
const maxPods = 150_000

// simulation changes a snapshot into the cluster that its workloads call for.
type simulation struct {
	*Preview
	cluster   *plan.Snapshot
	mutator   *mutation.Mutator
	admission *admission
	claims    *claims
	pods      *podIndex
}

// podController is anything that keeps a number of pods running.
type podController struct {
	kind string
	// owner is as lastrun.Owner gives it, for a workload that can sleep.
	owner    string
	object   client.Object
	template *corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	replicas int32
	// scalesDown says that pods beyond the count are taken away.
	scalesDown bool
}

func (p *Preview) simulate(ctx context.Context, q Question, cluster *plan.Snapshot, entries []inputs.Entry) error {
	admission, err := readAdmission(ctx, q.Reader)
	if err != nil {
		return err
	}
	cluster.FromFiles = true
	s := &simulation{Preview: p, cluster: cluster, mutator: q.Mutator, admission: admission, claims: newClaims(cluster)}
	for i, pod := range cluster.Pods {
		if pod.UID == "" {
			cluster.Pods[i] = pod.DeepCopy()
			admission.admit(cluster.Pods[i])
			s.claims.addEphemeralClaims(cluster.Pods[i])
		}
	}
	s.pods = indexPods(cluster.Pods)
	controllers, err := listPodControllers(ctx, q.Reader, entries)
	if err != nil {
		return err
	}
	for _, producer := range controllers {
		if err := s.reconcile(ctx, producer); err != nil {
			return err
		}
	}
	if err := s.mutateDaemonSets(ctx); err != nil {
		return err
	}
	cluster.Pods = s.pods.result()
	s.claims.bindReservedVolumes()
	s.claims.defaultStorageClasses()
	p.Warnings = append(p.Warnings, defaultNodes(cluster)...)
	defaultPDBStatuses(cluster.Budgets, cluster.Pods, q.HasStatus)
	return ctx.Err()
}

func listPodControllers(ctx context.Context, reader client.Reader, entries []inputs.Entry) ([]podController, error) {
	var controllers []podController
	for _, entry := range entries {
		w := entry.Workload
		if w.Template == nil {
			continue
		}
		p := podControllerOf(w)
		p.replicas, p.scalesDown = entry.Decision.Replicas, entry.Decision.Replicas < w.Replicas
		// A Notebook comes just after the StatefulSet that it made. They have the same pods, which go by the Notebook's count.
		if last := len(controllers) - 1; w.Kind == hours.Notebooks && last >= 0 && controllers[last].owner == p.owner {
			controllers[last].replicas, controllers[last].scalesDown = p.replicas, p.scalesDown
			continue
		}
		controllers = append(controllers, p)
	}
	var replicaSets appsv1.ReplicaSetList
	var jobs batchv1.JobList
	for _, list := range []client.ObjectList{&replicaSets, &jobs} {
		if err := reader.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	for i := range replicaSets.Items {
		if set := &replicaSets.Items[i]; metav1.GetControllerOf(set) == nil {
			controllers = append(controllers, podController{kind: "ReplicaSet", object: set, template: &set.Spec.Template, selector: set.Spec.Selector, replicas: *cmp.Or(set.Spec.Replicas, new(int32(1)))})
		}
	}
	for i := range jobs.Items {
		job := &jobs.Items[i]
		controllers = append(controllers, podController{kind: "Job", object: job, template: &job.Spec.Template, selector: job.Spec.Selector, replicas: desiredJobPods(job)})
	}
	return controllers, nil
}

func podControllerOf(w hours.Workload) podController {
	p := podController{kind: w.Kind.Kind, owner: podrecord.Owner(w), object: w.Object, template: w.Template, selector: w.Selector}
	if w.Kind == hours.Notebooks {
		p.kind = "StatefulSet"
	}
	return p
}

func desiredJobPods(job *batchv1.Job) int32 {
	ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if ended || (job.Spec.Suspend != nil && *job.Spec.Suspend) {
		return 0
	}
	wanted := *cmp.Or(job.Spec.Parallelism, new(int32(1)))
	if job.Spec.Completions != nil {
		wanted = min(wanted, *job.Spec.Completions-job.Status.Succeeded)
	}
	return wanted
}

func (s *simulation) reconcile(ctx context.Context, p podController) error {
	existing := s.pods.ownedBy(p)
	missing := int(p.replicas) - len(existing)
	if missing < 0 && p.scalesDown {
		s.pods.drop(existing[p.replicas:])
	}
	if missing > maxPods-s.pods.count() && missing > 0 {
		return &ObjectError{Object: p.object, Field: "spec.replicas", Message: fmt.Sprintf("%d would take the cluster past %d pods, which is Kubernetes' limit; lower it", p.replicas, maxPods)}
	}
	set, isStatefulSet := p.object.(*appsv1.StatefulSet)
	ordinal := 0
	if isStatefulSet && set.Spec.Ordinals != nil {
		ordinal = int(set.Spec.Ordinals.Start)
	}
	var mutated *corev1.Pod
	for ; missing > 0; ordinal++ {
		name := fmt.Sprint(p.object.GetName(), "-", ordinal)
		if s.pods.has(p.object.GetNamespace(), name) {
			continue
		}
		// Only a StatefulSet's own claims can make one replica differ from the next.
		if mutated == nil || (isStatefulSet && len(set.Spec.VolumeClaimTemplates) > 0) {
			pod := podOf(p, name)
			if isStatefulSet {
				s.claims.addStatefulSetClaims(set, pod)
			}
			var err error
			if mutated, err = s.mutate(ctx, p, pod); err != nil || mutated == nil {
				return err
			}
		}
		pod := *mutated
		pod.Name = name
		s.claims.addEphemeralClaims(&pod)
		s.pods.add(&pod)
		missing--
	}
	return nil
}

func podOf(p podController, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *p.template.ObjectMeta.DeepCopy(), Spec: *p.template.Spec.DeepCopy()}
	pod.Namespace, pod.Name = p.object.GetNamespace(), name
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: p.kind, Name: p.object.GetName(), Controller: new(true)}
	if p.kind == "Deployment" {
		// With the name as its hash, matchLabelKeys tells this Deployment's pods from another's.
		hash := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: fmt.Sprintf("%.63s", owner.Name)}
		maps.Copy(hash, pod.Labels)
		pod.Labels = hash
		owner.Kind, owner.Name = "ReplicaSet", owner.Name+"-"+hash[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	if p.kind == "Job" {
		pod.Labels = labels.Merge(pod.Labels, labels.Set{"job-name": owner.Name, batchv1.JobNameLabel: owner.Name})
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	return pod
}

// mutate returns the pod as the cluster would store it, or nil if a policy denies it.
func (s *simulation) mutate(ctx context.Context, p podController, pod *corev1.Pod) (*corev1.Pod, error) {
	mutated, result, err := s.mutator.Pod(ctx, pod)
	if err != nil {
		return nil, &ObjectError{Object: p.object, Field: "spec.template", Message: err.Error()}
	}
	for _, warning := range result.Warnings {
		if warning = title(p.kind, p.object) + ": " + warning; !slices.Contains(s.Warnings[max(len(s.Warnings)-len(result.Warnings), 0):], warning) {
			s.Warnings = append(s.Warnings, warning)
		}
	}
	for _, denial := range result.Denials {
		s.Denials = append(s.Denials, title(p.kind, p.object)+": "+denial)
	}
	if len(result.Denials) > 0 {
		return nil, nil
	}
	s.admission.admit(mutated)
	return mutated, nil
}

func (s *simulation) mutateDaemonSets(ctx context.Context) error {
	var admitted []appsv1.DaemonSet
	for _, set := range s.cluster.DaemonSets {
		p := podController{kind: "DaemonSet", object: &set, template: &set.Spec.Template}
		pod, err := s.mutate(ctx, p, podOf(p, set.Name))
		if err != nil {
			return err
		}
		if pod != nil {
			set.Spec.Template.Labels, set.Spec.Template.Spec = pod.Labels, pod.Spec
			admitted = append(admitted, set)
		}
	}
	s.cluster.DaemonSets = admitted
	return nil
}
