package planner_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	. "github.com/podtide/podtide/test/scene"
)

func static(pod *corev1.Pod) {
	OwnedBy("Node")(pod)
	Annotated(corev1.MirrorPodAnnotationKey + "=hash")(pod)
}

// justRegistered makes a node a few seconds old.
func justRegistered(node *corev1.Node) *corev1.Node {
	node.CreationTimestamp = metav1.NewTime(Now)
	return node
}

func TestANewNodeReservesCapacityForPerNodePods(t *testing.T) {
	// Without the agent, the pending pod would just fit a small machine.
	withAgent := func(options ...PodOption) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, large)
			s.Node("n1", "g", "small", "")
			s.App("agent", 1, "cpu=500m", append(options, On("n1"))...)
			s.App("web", 1, "cpu=4")
		}
	}
	atZero := func(s *Scene) {
		scaleToZero(s)
		s.Pods = s.Pods[1:]
	}
	resize := func(s *Scene, requests string) { s.Pods[len(s.Pods)-1].Spec.Containers[0] = Container("app", requests) }
	otherAPI := func(pod *corev1.Pod) { pod.OwnerReferences[0].APIVersion = "apps.kruise.io/v1alpha1" }
	runCases(t, []testCase{
		{"a static pod", withAgent(static), launches("g large: 1")},
		{"a pod of another API's DaemonSet", withAgent(OwnedBy("DaemonSet"), otherAPI), launches("g large: 1")},
		{"a pod that tells Cluster Autoscaler that it runs on each node", withAgent(Annotated("cluster-autoscaler.kubernetes.io/daemonset-pod=true")), launches("g large: 1")},
		{"not an ordinary pod", withAgent(), launches("g small: 1")},
		{"nor the pod of a DaemonSet that was deleted", withAgent(OwnedBy("DaemonSet")), launches("g small: 1")},
		{"unless files only left the DaemonSet out", func(s *Scene) { withAgent(OwnedBy("DaemonSet"))(s); s.FromFiles = true }, launches("g large: 1")},
		{"a DaemonSet is reserved once", func(s *Scene) {
			withAgent(OwnedBy("DaemonSet"))(s)
			s.DaemonSet("agent", "cpu=500m")
			s.Nodes[0].Spec.Unschedulable, s.FromFiles = true, true
			resize(s, "cpu=3500m")
		}, launches("g small: 1")},
		{"so is a static pod that many nodes run", func(s *Scene) {
			withAgent(static)(s)
			resize(s, "cpu=3500m")
			s.App("agent", 1, "cpu=500m", static, On(s.Node("n2", "g", "small", "").Name))
			s.Nodes[0].Spec.Unschedulable, s.Nodes[1].Spec.Unschedulable = true, true
		}, launches("g small: 1")},
		{"it is remembered at zero", func(s *Scene) { withAgent(static)(s); atZero(s) }, launches("g large: 1")},
		{"and forgotten once the nodes run without it", func(s *Scene) {
			withAgent(static)(s)
			atZero(s)
			s.Node("n2", "g", "small", "").Spec.Unschedulable = true
		}, launches("g small: 1")},
		{"but not because a new node has yet to show it", func(s *Scene) {
			withAgent(static)(s)
			atZero(s)
			justRegistered(s.Node("n2", "g", "small", "")).Spec.Unschedulable = true
		}, launches("g large: 1")},
		{"a type that has not been observed reserves it too", func(s *Scene) { withAgent(static)(s); resize(s, "cpu=8") }, leavesPending("web-0: insufficient-resources")},
		{"as does one that only an earlier release saw", func(s *Scene) {
			withAgent(static)(s)
			resize(s, "cpu=8")
			s.Groups[0].Status.Learned = []v1alpha1.LearnedMachine{{Type: "large", Declared: s.Groups[0].Offerings[1].Allocatable}}
		}, leavesPending("web-0: insufficient-resources")},
		{"but not for what only some types run", func(s *Scene) {
			s.Group("g", small, large, gpu)
			s.Node("n1", "g", "small", "")
			s.App("agent", 1, "cpu=500m", static, On(s.Node("n2", "g", "gpu", "").Name))
			s.App("web", 1, "cpu=8")
		}, launches("g large: 1")},
		{"nor does another group", func(s *Scene) { withAgent(static)(s); s.Group("other", small) }, launches("other small: 1")},
		{"a starting machine reserves it", func(s *Scene) { withAgent(static)(s); s.Request("r2", "g", "small", "") }, launches("g large: 1")},
		{"and not a second time when the pod appears", func(s *Scene) {
			withAgent(static)(s)
			resize(s, "cpu=3500m")
			s.Nodes[0].Status.Conditions[0].Status, s.Requests[0].Status.Phase = corev1.ConditionFalse, v1alpha1.PhaseRegistered
		}, outcome{}},
		{"each takes one of the node's pods", func(s *Scene) {
			s.Group("g", Machine("small", "cpu=4 memory=16Gi pods=3", 1))
			s.App("agent", 2, "", static, On(s.Node("n1", "g", "small", "").Name))
			s.App("web", 3, "cpu=1")
		}, launches("g small: 1", "g small: 1")},
		{"and its host ports", func(s *Scene) {
			withAgent(static, HostPort("", 443))(s)
			HostPort("", 443)(s.Pods[1])
			atZero(s)
		}, leavesPending("web-0: host-port")},
	}, provision)
}
