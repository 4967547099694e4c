package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/planner/fit"
)

// judgedFor is how long after its boot timeout a machine is still judged. What befalls it later is no fault of the launch.
// It outlasts the 10 minutes for which the scheduler waits for a volume.
const judgedFor = 30 * time.Minute

// launched is a machine that Podtide launched for pods. Its node is nil once its request has failed.
type launched struct {
	*v1alpha1.NodeRequest
	group  *group
	number int64
	node   *node
}

// workloadOf names what a back-off applies to. A Deployment's new version has a new ReplicaSet, so a fix is tried at once.
func workloadOf(pod *fit.Pod) string {
	switch controller := ownerOf(pod.Pod); {
	case isSpare(pod):
		return spareWorkload(pod.Spec.NodeSelector[v1alpha1.LabelNodeGroup])
	case controller.kind != "":
		return controller.kind + " " + controller.namespace + "/" + controller.name
	}
	return "Pod " + pod.Key()
}

func spareWorkload(group string) string { return "the spare capacity of " + group }

// launchedMachines is in order of group and name.
func (s *state) launchedMachines() (machines []launched) {
	nodes := map[*v1alpha1.NodeRequest]*node{}
	for _, n := range s.nodes {
		nodes[n.request] = n
	}
	groups := map[string]*group{}
	for _, g := range s.groups {
		groups[g.Name] = g
	}
	for i := range s.snapshot.Requests {
		request := &s.snapshot.Requests[i]
		if g := groups[request.Spec.Group]; g != nil && len(request.Spec.Workloads) > 0 {
			machines = append(machines, launched{request, g, g.launchNumber(request.Name), nodes[request]})
		}
	}
	slices.SortFunc(machines, func(a, b launched) int { return cmp.Compare(a.Name, b.Name) })
	return machines
}

// whyUnused says why a machine has failed every pod that it was launched for, or returns "".
// A launch that the cloud refused has cost nothing, and an interruption is no fault of the workload's.
func (s *state) whyUnused(m launched) string {
	if failure := m.Status.Failure; failure != nil && !failure.Interrupts() && ProviderID(m.NodeRequest) != "" {
		return fmt.Sprintf("machine %s never became a ready node: %s", m.Name, failure.Message)
	}
	n := m.node
	switch {
	case !s.isJudged(m):
		return ""
	case n.object == nil:
		return fmt.Sprintf("the Node of machine %s was deleted", m.Name)
	case n.stage == unready:
		return fmt.Sprintf("node %s stopped being Ready", n.Name)
	case slices.ContainsFunc(n.residents(), func(pod *fit.Pod) bool { return pod.Status.Phase == corev1.PodRunning }):
		return ""
	}
	if pod := s.rejectedOn(n); pod != nil {
		return fmt.Sprintf("node %s rejected pod %s/%s: %s", n.Name, pod.Namespace, pod.Name, pod.Status.Reason)
	}
	switch awaited := Awaited(n.group.NodeGroup, n.request, n.object, nil); {
	case len(n.residents()) > 0:
	case awaited != "":
		return fmt.Sprintf("node %s takes no pods, and waits for %s", n.Name, awaited)
	case n.cordonedByOthers():
		return fmt.Sprintf("node %s was cordoned by someone else", n.Name)
	}
	return ""
}

func (s *state) isJudged(m launched) bool {
	return m.node != nil && (m.node.stage == ready || m.node.stage == unready) &&
		s.now.Sub(m.CreationTimestamp.Time) < BootTimeout(m.group.NodeGroup)+judgedFor
}

// standsEmpty reports whether the machine is there for a pod to take, and has none.
func (s *state) standsEmpty(m launched) bool {
	return s.isJudged(m) && !m.node.marks.Draining() && len(m.node.residents()) == 0
}

// rejectedOn returns a pod that the node's kubelet has refused or thrown out, or nil. One whose containers failed has no reason.
func (s *state) rejectedOn(n *node) *corev1.Pod {
	if s.rejected == nil {
		s.rejected = map[string]*corev1.Pod{}
		for _, pod := range s.snapshot.Pods {
			if reason := pod.Status.Reason; pod.Status.Phase == corev1.PodFailed && reason != "" && reason != "DeadlineExceeded" && !BelongsToNode(pod) {
				if other := s.rejected[pod.Spec.NodeName]; other == nil || pod.Name < other.Name {
					s.rejected[pod.Spec.NodeName] = pod
				}
			}
		}
	}
	return s.rejected[n.Name]
}

// hasServed reports whether the machine has been a ready node for that long, and holds pods.
func (s *state) hasServed(m launched, workload string, atLeast time.Duration) bool {
	n := m.node
	if n == nil || n.stage != ready || (len(n.residents()) == 0 && workload != spareWorkload(m.group.Name)) {
		return false
	}
	due := n.object.CreationTimestamp.Add(atLeast)
	if condition := readyCondition(n.object); condition != nil {
		due = latest(due, condition.LastTransitionTime.Add(atLeast))
	}
	s.lookAgainAt(due)
	return !due.After(s.now)
}
