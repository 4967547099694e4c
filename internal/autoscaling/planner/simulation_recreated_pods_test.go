package planner_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	. "github.com/podtide/podtide/test/scene"
)

// decideFromCache trims the controllers and pods first, as the cache does.
func decideFromCache(s *Scene) plan.Plan {
	for i := range s.ReplicaSets {
		kubecache.Trim(&s.ReplicaSets[i])
	}
	for i := range s.StatefulSets {
		kubecache.Trim(&s.StatefulSets[i])
	}
	for i := range s.Deployments {
		kubecache.Trim(&s.Deployments[i])
	}
	for _, pod := range s.Pods {
		kubecache.Trim(pod)
	}
	return decideWithoutWaiting(s)
}

func generation(n int64) PodOption { return func(pod *corev1.Pod) { pod.Generation = n } }

// The idle node's pod asks for 1 CPU, which is just what the busy node has free.
func TestAMoveIsSimulatedWithThePodThatTheControllerWouldCreate(t *testing.T) {
	web := metav1.ObjectMeta{Namespace: "default", Name: "web"}
	resized := generation(2)
	replicaSet := func(template corev1.PodTemplateSpec, options ...PodOption) func(*Scene) {
		return func(s *Scene) {
			twoNodes(s, options...)
			s.ReplicaSets = []appsv1.ReplicaSet{{ObjectMeta: web, Spec: appsv1.ReplicaSetSpec{Template: *template.DeepCopy()}}}
			s.ReplicaSets[0].OwnerReferences = []metav1.OwnerReference{{Kind: "Rollout", Name: "web", Controller: new(true)}}
		}
	}
	statefulSet := func(template corev1.PodTemplateSpec, revision string, options ...PodOption) func(*Scene) {
		return func(s *Scene) {
			twoNodes(s, append(options, OwnedBy("StatefulSet"), Labelled("controller-revision-hash=r1"))...)
			s.StatefulSets = []appsv1.StatefulSet{{ObjectMeta: web, Spec: appsv1.StatefulSetSpec{Template: *template.DeepCopy()}, Status: appsv1.StatefulSetStatus{UpdateRevision: revision}}}
		}
	}
	larger := Template("web", "cpu=2")
	podLevel := func(requests string) PodOption {
		return func(pod *corev1.Pod) {
			pod.Spec.Resources = &corev1.ResourceRequirements{Requests: Resources(requests)}
		}
	}
	tooLarge := idleKept("needed")
	runCases(t, []testCase{
		{"a pod that was resized down in place comes back at its ReplicaSet's size", replicaSet(larger, resized), tooLarge},
		{"and is moved if that fits", replicaSet(Template("web", "cpu=1 memory=1Gi"), resized), idleRemoved},
		{"a limit in the template stands for its request", replicaSet(Template("web", "", func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Resources.Limits = Resources("cpu=2")
		}), resized), tooLarge},
		{"pod-level requests count", replicaSet(Template("web", "", podLevel("cpu=2")), resized, podLevel("cpu=1")), tooLarge},
		{"an injected sidecar comes back too", replicaSet(Template("web", "cpu=1"), resized, func(pod *corev1.Pod) {
			pod.Spec.Containers = []corev1.Container{Container("app", "cpu=100m"), Container("proxy", "cpu=100m")}
		}), tooLarge},
		{"a pod that admission made smaller will be made so again", replicaSet(larger, generation(1)), idleRemoved},
		{"but the template of a ReplicaSet with no owner may have been edited", func(s *Scene) {
			replicaSet(larger, generation(1))(s)
			s.ReplicaSets[0].OwnerReferences = nil
		}, tooLarge},
		{"a template that names its node brings the pod back there", replicaSet(Template("web", "cpu=1", On("idle")), generation(1)), tooLarge},
		{"the Deployment's template is used if the input lacks the ReplicaSet", func(s *Scene) {
			twoNodes(s, Labelled("pod-template-hash=abc"))
			s.Pods[1].OwnerReferences[0].Name = "web-abc"
			s.Deployments = []appsv1.Deployment{{ObjectMeta: web, Spec: appsv1.DeploymentSpec{Template: *larger.DeepCopy()}}}
		}, tooLarge},
		{"a StatefulSet's pod that was resized down", statefulSet(larger, "r1", resized), tooLarge},
		{"a StatefulSet's pod that is as it was admitted", statefulSet(larger, "r1", generation(1)), idleRemoved},
		{"a StatefulSet's pod of an older revision comes back at the new size", statefulSet(larger, "r2", generation(1)), tooLarge},
		{"and with the new node selector", statefulSet(Template("web", "cpu=1", Selects("disk=fast")), "r2", generation(1)), tooLarge},
		{"another controller's pod comes back like its siblings that were never resized", func(s *Scene) {
			twoNodes(s, OwnedBy("CloneSet"), resized)
			s.App("web", 1, "cpu=2", OwnedBy("CloneSet"), generation(1), On("elsewhere"))
		}, tooLarge},
		{"a replacement machine holds the template's size", func(s *Scene) {
			s.Group("g", Machine("tiny", "cpu=1 memory=4Gi", 0.3), small, large)
			s.Node("n1", "g", "large", "")
			s.App("web", 1, "cpu=1", On("n1"), resized)
			s.ReplicaSets = []appsv1.ReplicaSet{{ObjectMeta: web, Spec: appsv1.ReplicaSetSpec{Template: *larger.DeepCopy()}}}
		}, outcome{launch: []string{"g small: 1"}, remove: []string{"n1: replaced"}}},
		{"while it stays, the pod takes only what it asks for now", func(s *Scene) {
			replicaSet(larger, resized)(s)
			s.App("batch", 1, "cpu=3")
		}, idleKept("awaits-pods")},
	}, decideFromCache)
}

func TestADrainStopsIfThePodWouldComeBackLarger(t *testing.T) {
	s := &Scene{}
	twoNodes(s)
	step(s, 0)
	expect(t, idleRemoved, step(s, 10*time.Minute))
	s.ReplicaSets = []appsv1.ReplicaSet{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: appsv1.ReplicaSetSpec{Template: Template("web", "cpu=2")}}}
	expect(t, idleKept("needed"), step(s, 11*time.Minute))
}
