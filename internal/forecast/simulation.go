package forecast

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/hours/inputs"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/mutation"
)

// maxPods is Kubernetes' own limit for a cluster. It keeps a mistyped replica count from exhausting memory.
const maxPods = 150_000

// simulation does to a snapshot what Kubernetes' controllers and admission would do to the cluster.
type simulation struct {
	result    *Result
	cluster   *plan.Snapshot
	mutator   *mutation.Mutator
	admission *admission
	claims    *claims
	pods      *podIndex
	created   createdPods
}

// createdPods holds the pods that have been through admission, or nil for those denied. The periods of a week share it, since
// policies take most of the time of a simulation.
type createdPods map[replica]*corev1.Pod

// replica identifies a controller's pod. The type tells a Notebook from a StatefulSet of the same name.
type replica struct {
	controllerType                    reflect.Type
	kind, namespace, controller, name string
}

// newSimulation admits the pods of the input that no API server has seen.
func newSimulation(ctx context.Context, options Options, cluster *plan.Snapshot) (*simulation, error) {
	admission, err := readAdmission(ctx, options.Reader)
	if err != nil {
		return nil, err
	}
	cluster.FromFiles = true
	s := &simulation{cluster: cluster, mutator: options.Mutator, admission: admission, claims: newClaims(cluster)}
	for i, pod := range cluster.Pods {
		if pod.UID == "" {
			cluster.Pods[i] = pod.DeepCopy()
			admission.admit(cluster.Pods[i])
			s.claims.addEphemeralClaims(cluster.Pods[i])
		}
	}
	return s, nil
}

// finish fills in what the controllers of claims, nodes and PodDisruptionBudgets would.
func (s *simulation) finish(options Options) (warnings []string) {
	s.claims.bindReservedVolumes()
	s.claims.defaultStorageClasses()
	s.claims.bindImmediateClaims()
	defaultPDBStatuses(s.cluster.PDBs, s.cluster.Pods, options.HasStatus)
	return defaultNodes(s.cluster)
}

// simulate adds the pods and claims that workloads are missing, and removes the pods of workloads that scale down.
func (p *Result) simulate(ctx context.Context, options Options, cluster *plan.Snapshot, entries []inputs.Entry, created createdPods) error {
	s, err := newSimulation(ctx, options, cluster)
	if err != nil {
		return err
	}
	s.result, s.created, s.pods = p, created, indexPods(cluster.Pods)
	controllers, err := listPodControllers(ctx, options.Reader, entries)
	if err != nil {
		return err
	}
	for _, controller := range controllers {
		if err := s.reconcile(ctx, controller); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if w := entry.Workload; w.Template == nil && entry.Decision.Replicas < w.Replicas {
			s.pods.drop(s.pods.of(w))
		}
	}
	if err := s.mutateDaemonSets(ctx); err != nil {
		return err
	}
	cluster.Pods = s.pods.result()
	// The new pods may name other PodGroups.
	if cluster.PodGroups, err = snapshot.PodGroups(ctx, options.Reader, cluster.Pods); err != nil {
		return err
	}
	p.Warnings = append(p.Warnings, s.finish(options)...)
	return ctx.Err()
}

// reconcile brings a controller's pods to its replica count.
func (s *simulation) reconcile(ctx context.Context, c podController) error {
	existing := s.pods.ownedBy(c)
	missing := int(c.replicas) - len(existing)
	if missing < 0 && c.scalesDown {
		s.pods.drop(existing[c.replicas:])
	}
	if missing <= 0 {
		return nil
	}
	if missing > maxPods-s.pods.count() {
		return &ObjectError{Object: c.object, Field: c.replicasField, Message: fmt.Sprintf(
			"%d would take the cluster past %d pods, which is Kubernetes' limit; lower it, or the minimum of the autoscaler that sets it", c.replicas, maxPods)}
	}
	revision, usedIndexes := c.revision(existing), completionIndexes(existing)
	var previous *corev1.Pod
	for ordinal := podutil.FirstOrdinal(c.object); missing > 0; ordinal++ {
		name := c.object.GetName() + "-" + strconv.Itoa(ordinal)
		if s.pods.has(c.object.GetNamespace(), name) || usedIndexes.Has(ordinal) {
			continue
		}
		if set, isStatefulSet := c.object.(*appsv1.StatefulSet); isStatefulSet {
			s.claims.addStatefulSetClaims(set, name)
		}
		key := replica{reflect.TypeOf(c.object), c.kind, c.object.GetNamespace(), c.object.GetName(), name}
		pod, known := s.created[key]
		if !known {
			var err error
			if pod, err = s.create(ctx, c, name, revision, ordinal, previous); err != nil {
				return err
			}
			s.created[key] = pod
		}
		if pod == nil {
			return nil
		}
		s.claims.addEphemeralClaims(pod)
		s.pods.add(pod)
		previous = pod
		missing--
	}
	return nil
}

// create returns a controller's next pod, or nil if a policy denies it.
func (s *simulation) create(ctx context.Context, c podController, name, revision string, ordinal int, previous *corev1.Pod) (pod *corev1.Pod, err error) {
	// Replicas that differ only in name go through the policies once.
	if previous != nil && !c.hasPodIdentity() {
		pod = new(*previous)
	} else {
		pod = c.newPod(name, revision)
		c.setPodIdentity(pod, ordinal)
		if set, isStatefulSet := c.object.(*appsv1.StatefulSet); isStatefulSet {
			podutil.MountStatefulSetClaims(pod, set, func(string) bool { return true })
		}
		if pod, err = s.admit(ctx, c, pod); pod == nil {
			return nil, err
		}
	}
	pod.Name = name
	return pod, nil
}

// admit returns the pod as the API server would store it, or nil if a policy denies it.
func (s *simulation) admit(ctx context.Context, c podController, pod *corev1.Pod) (*corev1.Pod, error) {
	// The API server runs its own plugins before a webhook, and again after one that changes the pod.
	s.admission.admit(pod)
	mutated, outcome, err := s.mutator.Pod(ctx, pod)
	if err != nil {
		return nil, &ObjectError{Object: c.object, Field: "spec.template", Message: err.Error()}
	}
	for _, warning := range outcome.Warnings {
		// Each replica repeats the warnings of the one before it.
		if warning = title(c.kind, c.object) + ": " + warning; !slices.Contains(s.result.Warnings[max(len(s.result.Warnings)-len(outcome.Warnings), 0):], warning) {
			s.result.Warnings = append(s.result.Warnings, warning)
		}
	}
	for _, denial := range outcome.Denials {
		s.result.Denials = append(s.result.Denials, title(c.kind, c.object)+": "+denial)
	}
	if len(outcome.Denials) > 0 {
		return nil, nil
	}
	s.admission.admit(mutated)
	return mutated, nil
}

// mutateDaemonSets replaces each DaemonSet's template with its admitted pod, from which the planner sizes new nodes.
func (s *simulation) mutateDaemonSets(ctx context.Context) error {
	var admitted []appsv1.DaemonSet
	for _, set := range s.cluster.DaemonSets {
		c := podController{kind: "DaemonSet", object: &set, template: &set.Spec.Template}
		pod, err := s.admit(ctx, c, c.newPod(set.Name, c.revision(s.pods.ownedBy(c))))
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
