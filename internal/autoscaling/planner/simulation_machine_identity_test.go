package planner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/podtide/podtide/api/v1alpha1"
	. "github.com/podtide/podtide/test/scene"
)

func launchNames(s *Scene) (names []string) {
	for _, launch := range provision(s).Launch {
		names = append(names, launch.Name)
	}
	return names
}

func TestEveryLeaderGivesALaunchTheSameUniqueName(t *testing.T) {
	s := &Scene{}
	group := s.Group(strings.Repeat("g", 63), small)
	s.App("web", 3, "cpu=3")
	first := launchNames(s)
	if problems := validation.IsDNS1123Label(first[0]); len(problems) > 0 || !slices.Equal(first, launchNames(s)) {
		t.Fatalf("the names %q: %q", first, problems)
	}

	// The second request has arrived, and the others may yet.
	s.Request(first[1], group.Name, "small", "")
	if got := launchNames(s); !slices.Equal(got, []string{first[0], first[2]}) {
		t.Errorf("after %s, the names are %q", first[1], got)
	}

	s.Request(first[0], group.Name, "small", "")
	group.Status.Launches, s.Requests = provision(s).Groups[0].Launches, nil
	if got := launchNames(s); got[0] != first[2] {
		t.Errorf("once two machines have come and gone, the names are %q", got)
	}

	group.UID, group.Status.Launches = "created-again", 0
	if got := launchNames(s); got[0] == first[0] {
		t.Errorf("a new group uses the name %s again", got[0])
	}
}

func TestOnlyTheLiveNodeOfAMachineCounts(t *testing.T) {
	withOldNode := func(name string, status corev1.ConditionStatus) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small)
			old := s.Node("m", "g", "small", "").DeepCopy()
			old.Name, old.CreationTimestamp = name, metav1.NewTime(Now.Add(-48*time.Hour))
			old.Status.Conditions[0].Status, old.Status.Conditions[0].LastTransitionTime = status, metav1.NewTime(Now.Add(-time.Hour))
			s.Nodes = append(s.Nodes, *old)
			s.App("web", 1, "cpu=3", On("m"))
		}
	}
	runCases(t, []testCase{
		{"the old Node is unreachable", withOldNode("z", corev1.ConditionUnknown), keeps("m: re-registered")},
		{"the old Node still looks Ready", withOldNode("a", corev1.ConditionTrue), keeps("m: re-registered")},
		{"no pod is placed on the old Node", func(s *Scene) {
			withOldNode("z", corev1.ConditionTrue)(s)
			s.App("web", 1, "cpu=3")
		}, outcome{launch: []string{"g small: 1"}, keep: []string{"m: re-registered"}}},
	}, decide)
}

func TestANodeThatRegistersAgainOrRecoversGetsNoSecondMachine(t *testing.T) {
	node := func(age time.Duration, ready corev1.ConditionStatus, since time.Duration, taint string) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small)
			n := s.Node("m", "g", "small", "")
			n.CreationTimestamp = metav1.NewTime(Now.Add(-age))
			n.Status.Conditions[0].Status, n.Status.Conditions[0].LastTransitionTime = ready, metav1.NewTime(Now.Add(-since))
			n.Spec.Taints = []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}
			s.App("web", 1, "cpu=3")
		}
	}
	deleted := func(since time.Duration) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small)
			status := &s.Request("m", "g", "small", "").Status
			status.Phase = v1alpha1.PhaseReady
			status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(Now.Add(-since))}}
			s.App("web", 1, "cpu=3")
		}
	}
	const second, minute, hour = time.Second, time.Minute, time.Hour
	launchesBeside := func(code string) outcome {
		return outcome{launch: []string{"g small: 1"}, keep: []string{"m: " + code}}
	}
	runCases(t, []testCase{
		{"the old Node has just been deleted", deleted(second), outcome{}},
		{"one that stays deleted is not waited for", deleted(minute), launches("g small: 1")},
		{"the new Node has not been Ready yet", node(minute, corev1.ConditionFalse, minute, corev1.TaintNodeNotReady), keeps("m: starting")},
		{"it is Ready, and still tainted as not ready", node(minute, corev1.ConditionTrue, second, corev1.TaintNodeNotReady), keeps("m: starting")},
		{"it is Ready, and waits for its network", node(minute, corev1.ConditionTrue, second, corev1.TaintNodeNetworkUnavailable), keeps("m: starting")},
		{"an old Node has recovered, and is still tainted as unreachable", node(hour, corev1.ConditionTrue, second, corev1.TaintNodeUnreachable), keeps("m: starting")},
		{"a new Node that was Ready and failed is not waited for", node(5*minute, corev1.ConditionFalse, minute, corev1.TaintNodeNotReady), launchesBeside("waiting")},
		{"nor is a new Node that is unreachable", node(minute, corev1.ConditionUnknown, minute, corev1.TaintNodeUnreachable), launchesBeside("waiting")},
		{"nor an old Node that has lost its network", node(hour, corev1.ConditionTrue, hour, corev1.TaintNodeNetworkUnavailable), launchesBeside("waiting")},
	}, decide)
}

func TestAPodWhoseClaimGetsNoVolumeIsToldWhy(t *testing.T) {
	for node, want := range map[string]string{
		"n1":   "no volume has been provisioned for its claim data; check that the provisioner of storage class slow is running",
		"gone": "its claim data waits for a volume on node gone, which no longer exists; check that its provisioner is running, then run: kubectl annotate pvc -n default data volume.kubernetes.io/selected-node-",
	} {
		s := &Scene{}
		s.Group("g", small)
		s.Node("n1", "g", "small", "")
		claim := NewClaim("default", "data", "slow")
		claim.Annotations = map[string]string{volumehelper.AnnSelectedNode: node}
		s.Claims, s.StorageClasses = append(s.Claims, *claim), append(s.StorageClasses, *NewClass("slow"))
		s.App("db", 1, "cpu=1", Claims("data"))
		s.Pods[0].Status.Conditions[0].Reason = corev1.PodReasonSchedulerError
		if reported := decide(s).Unschedulable; len(reported) != 1 || reported[0].Message != want {
			t.Errorf("with node %s the reported reason is %+v", node, reported)
		}
	}
}
