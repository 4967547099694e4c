package planner

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// An evicted pod is not moved: its controller creates a successor. That differs from the pod if the pod has been
// resized in place, or the template has changed. What admission adds is known only from the pod itself, so
// a successor is the pod with what its template asks for on top.

// podTemplate is what a controller creates its next pod from.
type podTemplate struct {
	spec *corev1.PodSpec
	// editable says that the spec may have changed since its pods were created, and that they would not show it.
	editable bool
	// revision is a StatefulSet's newest, if each pod that it creates gets that one.
	revision string
	// pinnedTo is the node that the template names, if it bypasses the scheduler.
	pinnedTo string
}

func templateOf(template *corev1.PodTemplateSpec, editable bool) podTemplate {
	return podTemplate{spec: &template.Spec, editable: editable, pinnedTo: template.Spec.NodeName}
}

// findSuccessors returns the successors that differ from their pods, and the indexes of those pods.
func (s *state) findSuccessors(live []*corev1.Pod) (successors []*corev1.Pod, of []int) {
	templates := s.podTemplates(live)
	for i, pod := range live {
		if n := s.byName[pod.Spec.NodeName]; n == nil || n.group == nil || podutil.IsOwnedByNode(pod) {
			continue
		}
		if successor := templates.of(pod).successorOf(pod); successor != nil {
			successors, of = append(successors, successor), append(of, i)
		}
	}
	return successors, of
}

type podTemplates map[owner]podTemplate

func (s *state) podTemplates(live []*corev1.Pod) podTemplates {
	templates := podTemplates{}
	for i := range s.snapshot.Deployments {
		d := &s.snapshot.Deployments[i]
		templates[owner{"Deployment", d.Namespace, d.Name}] = templateOf(&d.Spec.Template, false)
	}
	for i := range s.snapshot.ReplicaSets {
		// A Deployment or a Rollout makes another ReplicaSet for another template.
		if set := &s.snapshot.ReplicaSets[i]; len(set.Spec.Template.Spec.Containers) > 0 {
			templates[owner{"ReplicaSet", set.Namespace, set.Name}] = templateOf(&set.Spec.Template, metav1.GetControllerOfNoCopy(set) == nil)
		}
	}
	for i := range s.snapshot.StatefulSets {
		set := &s.snapshot.StatefulSets[i]
		rolling := set.Spec.UpdateStrategy.RollingUpdate
		partitioned := rolling != nil && rolling.Partition != nil && *rolling.Partition > 0
		template := templateOf(&set.Spec.Template, partitioned || set.Status.UpdateRevision == "")
		if !partitioned {
			template.revision = set.Status.UpdateRevision
		}
		templates[owner{"StatefulSet", set.Namespace, set.Name}] = template
	}
	// Podtide reads no other controller, but a pod that is as it was admitted shows what its own creates.
	for _, pod := range live {
		if controller := ownerOf(pod); isAsAdmitted(pod) && controller.kind != "" && templates.of(pod).spec == nil {
			templates[controller] = podTemplate{spec: &pod.Spec}
		}
	}
	return templates
}

func (t podTemplates) of(pod *corev1.Pod) podTemplate {
	if template, found := t[ownerOf(pod)]; found {
		return template
	}
	return t[owner{"Deployment", pod.Namespace, deploymentName(pod)}]
}

// isAsAdmitted is true of a pod whose spec has never changed. Kubernetes counts a pod's generations from 1.33 on.
func isAsAdmitted(pod *corev1.Pod) bool { return pod.Generation == 1 }

// successorOf returns nil if the successor would be like the pod.
func (t podTemplate) successorOf(pod *corev1.Pod) *corev1.Pod {
	if t.spec == nil {
		return nil
	}
	outdated := t.revision != "" && t.revision != pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	spec, differs := pod.Spec, outdated
	if outdated || t.editable || !isAsAdmitted(pod) {
		differs = growToTemplate(&spec, t.spec) || differs
	}
	if outdated {
		spec.NodeSelector, spec.Affinity, spec.Tolerations = labels.Merge(spec.NodeSelector, t.spec.NodeSelector), cmp.Or(t.spec.Affinity, spec.Affinity), t.spec.Tolerations
		if len(t.spec.TopologySpreadConstraints) > 0 {
			spec.TopologySpreadConstraints = t.spec.TopologySpreadConstraints
		}
	}
	if t.pinnedTo != "" {
		spec.NodeSelector, differs = labels.Merge(spec.NodeSelector, labels.Set{corev1.LabelHostname: t.pinnedTo}), true
	}
	if !differs {
		return nil
	}
	return &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: spec, Status: pod.Status}
}

// growToTemplate raises a shallow copy's requests to the template's, and reports whether any was lower.
// None is lowered, since whatever resized a pod upwards, such as the Vertical Pod Autoscaler, may admit the next at that size.
func growToTemplate(spec, template *corev1.PodSpec) (grown bool) {
	growContainers := func(containers *[]corev1.Container, wanted []corev1.Container) {
		for w := range wanted {
			at := slices.IndexFunc(*containers, func(c corev1.Container) bool { return c.Name == wanted[w].Name })
			if at < 0 {
				added := corev1.Container{Name: wanted[w].Name, RestartPolicy: wanted[w].RestartPolicy}
				added.Resources.Requests, _ = atLeast(nil, &wanted[w].Resources)
				*containers, grown = append(slices.Clip(*containers), added), true
			} else if requests, raised := atLeast((*containers)[at].Resources.Requests, &wanted[w].Resources); raised {
				*containers, grown = slices.Clone(*containers), true
				(*containers)[at].Resources.Requests = requests
			}
		}
	}
	growContainers(&spec.InitContainers, template.InitContainers)
	growContainers(&spec.Containers, template.Containers)
	if template.Resources != nil {
		// The API server derives the pod's own requests from its containers', where they have any.
		defaulted := template.DeepCopy()
		podutil.ApplyDefaults(defaulted)
		own := cmp.Or(spec.Resources, &corev1.ResourceRequirements{})
		if requests, raised := atLeast(own.Requests, &corev1.ResourceRequirements{Requests: defaulted.Resources.Requests}); raised {
			spec.Resources, grown = &corev1.ResourceRequirements{Requests: requests}, true
		}
	}
	return grown
}

// atLeast returns a raised copy of the requests if a template asks for more. There, a limit stands for a missing request.
func atLeast(requests corev1.ResourceList, template *corev1.ResourceRequirements) (result corev1.ResourceList, raised bool) {
	for _, list := range []corev1.ResourceList{template.Requests, template.Limits} {
		for name, amount := range list {
			if request, requested := template.Requests[name]; requested {
				amount = request
			}
			if amount.Cmp(requests[name]) <= 0 {
				continue
			}
			if !raised {
				own := requests
				requests, raised = corev1.ResourceList{}, true
				maps.Copy(requests, own)
			}
			requests[name] = amount
		}
	}
	return requests, raised
}
