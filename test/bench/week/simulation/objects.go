package simulation

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/bench/scaling"
	"github.com/podtide/podtide/test/scene"
)

// namespaces returns the team's namespaces, and the Schedule that they follow if there is one.
func (s Setup) namespaces() (objects []client.Object) {
	office := &v1alpha1.Schedule{
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec:       v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Mon-Fri 08:00-19:00"}},
	}
	if s.WarmsUp {
		office.Spec.WarmUp = scene.Duration("10m")
	}
	if s.WorkingHours {
		objects = append(objects, office)
	}
	for _, name := range []string{production, development, notebooks, batch} {
		namespace := s.Namespace(name)
		if s.WorkingHours && canSleep(name) {
			namespace.Labels[v1alpha1.LabelSchedule] = office.Name
		}
		objects = append(objects, namespace)
	}
	return objects
}

func (w workload) template() corev1.PodTemplateSpec {
	var options []scene.PodOption
	switch w.namespace {
	case production:
		options = append(options, scene.Spreads("app="+w.name, scene.Zone,
			func(spread *corev1.TopologySpreadConstraint) { spread.WhenUnsatisfiable = corev1.ScheduleAnyway }))
	case notebooks:
		options = append(options, scene.Tolerates(scaling.GPU))
	case batch:
		// An evicted Job would lose its work, so it is protected from either autoscaler.
		options = append(options, scene.Annotated(v1alpha1.AnnotationDoNotDisrupt+"=true karpenter.sh/do-not-disrupt=true"),
			func(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyNever })
	}
	return scene.Template(w.name, w.requests, options...)
}

func (w workload) deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name}}
}

// objects returns a Deployment, with a PodDisruptionBudget if it is in production.
func (w workload) objects(first phase) []client.Object {
	selector, deployment := scene.Selector("app="+w.name), w.deployment()
	deployment.Spec = appsv1.DeploymentSpec{Replicas: new(w.replicas[first.name]), Selector: selector, Template: w.template()}
	if w.namespace != production {
		return []client.Object{deployment}
	}
	return []client.Object{deployment, &policyv1.PodDisruptionBudget{
		ObjectMeta: deployment.ObjectMeta,
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector.DeepCopy(), MaxUnavailable: new(intstr.FromInt32(1))},
	}}
}

func (w workload) job(p phase) *batchv1.Job {
	pods := w.replicas[p.name]
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name + strings.ToLower(p.starts.Format("-Mon-1504"))},
		Spec:       batchv1.JobSpec{Parallelism: &pods, Completions: &pods, Template: w.template()},
	}
}
