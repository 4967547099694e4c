package planner_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/podtide/podtide/test/scene"
)

// The outcomes of twoNodes.
var idleRemoved = outcome{remove: []string{"idle: underused"}, keep: []string{"busy: bare-pod"}}

func idleKept(code string) outcome { return keeps("busy: bare-pod", "idle: "+code) }

func startedAgo(ago time.Duration) PodOption {
	return func(pod *corev1.Pod) { pod.Status.StartTime = new(metav1.NewTime(Now.Add(-ago))) }
}

func TestEveryValueOfAProtectionIsUnderstood(t *testing.T) {
	const karpenter, safeToEvict = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"
	hourOldPod := func(annotations string) func(*Scene) {
		return func(s *Scene) { twoNodes(s, startedAgo(time.Hour), Annotated(annotations)) }
	}
	node := func(key, value string) func(*Scene) {
		return func(s *Scene) {
			twoNodes(s)
			s.Nodes[1].Annotations = map[string]string{key: value}
		}
	}
	protected := idleKept("do-not-disrupt")
	runCases(t, []testCase{
		{"a duration protects from the pod's start", hourOldPod(karpenter + "=1h1s"), protected},
		{"and no longer", hourOldPod(karpenter + "=1h"), idleRemoved},
		{"Podtide's own annotation takes a duration too", hourOldPod("podtide.io/do-not-disrupt=90m"), protected},
		{"a pod that has not started is protected", func(s *Scene) { twoNodes(s, Annotated(karpenter+"=1s")) }, protected},
		{"a duration that is over hides no other annotation", hourOldPod(karpenter + "=1m " + safeToEvict + "=false"), protected},
		{"a pod that is evicted only on completion is protected", hourOldPod(safeToEvict + "=on-completion"), protected},
		{"unless it is a DaemonSet's", func(s *Scene) { twoNodes(s, OwnedBy("DaemonSet"), Annotated(safeToEvict+"=on-completion")) },
			outcome{remove: []string{"idle: empty"}, keep: []string{"busy: bare-pod"}}},
		{"a duration that cannot be read protects", hourOldPod(karpenter + "=2d"), protected},
		{"so does a negative one", hourOldPod(karpenter + "=-5m"), protected},
		{"so does an empty value", hourOldPod(karpenter + "="), protected},
		{"false does not", hourOldPod(karpenter + "=False"), idleRemoved},
		{"an unknown value protects a node", node("cluster-autoscaler.kubernetes.io/scale-down-disabled", "yes"), protected},
		{"a duration on a node never ends", node(karpenter, "1s"), protected},
		{"false does not protect a node", node(karpenter, "false"), idleRemoved},
	}, decideWithoutWaiting)
}

func TestThePlannerRequeuesWhenAProtectionEnds(t *testing.T) {
	s := &Scene{}
	twoNodes(s, startedAgo(time.Hour), Annotated("karpenter.sh/do-not-disrupt=65m"))
	plan := decide(s)
	if why := plan.Keep[1].Message; plan.RequeueAfter != 5*time.Minute || !strings.HasSuffix(why, "until 2027-03-15T12:05:00Z") {
		t.Errorf("requeues after %s, and says %q; want both to name the end in 5 minutes", plan.RequeueAfter, why)
	}
}
