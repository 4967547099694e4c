package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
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
func workloadOf(pod *scheduling.Pod) string {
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
	case !s.isJudged(m) || n.stage == unready:
		return ""
	case slices.ContainsFunc(n.residents(), func(pod *scheduling.Pod) bool { return pod.Status.Phase == corev1.PodRunning }):
		return ""
	}
	if pod := s.rejectedOn(n); pod != nil {
		return fmt.Sprintf("node %s rejected pod %s/%s: %s", n.Name, pod.Namespace, pod.Name, pod.Status.Reason)
	}
	switch awaited := Awaited(n.group.NodeGroup, n.request, n.object, nil); {
	case len(n.residents()) > 0:
	case awaited != "":
		return fmt.Sprintf("node %s runs no pods and is waiting for %s", n.Name, awaited)
	case n.cordonedByOthers():
		return fmt.Sprintf("node %s was cordoned by someone else", n.Name)
	}
	return ""
}

func (s *state) isJudged(m launched) bool {
	return m.node != nil && (m.node.stage == ready || m.node.stage == unready) &&
		s.now.Sub(m.CreationTimestamp.Time) < BootTimeout(m.group.NodeGroup)+judgedFor
}

// evidence is what is known of each workload as a whole. Its maps are built when first needed.
type evidence struct {
	*state
	machines []launched
	unplaced []*scheduling.Pod

	// working is, by group and workload, how many more of the judged machines are ready than not.
	working map[[2]string]int
	// waiting holds the unplaced pods by workload and name, and stalled each workload's pod that the scheduler has failed to bind.
	waiting map[[2]string]*scheduling.Pod
	stalled map[string]*scheduling.Pod
}

// whyFailed says why a machine has failed one workload, or returns "".
func (e *evidence) whyFailed(m launched, workload string) string {
	switch n := m.node; {
	case !e.isJudged(m):
	case n.stage == unready && e.mostlyWorks(m, workload):
	case n.object == nil:
		return fmt.Sprintf("the Node of machine %s was deleted", m.Name)
	case n.stage == unready:
		return fmt.Sprintf("node %s stopped being Ready", n.Name)
	case !n.marks.Draining() && len(n.residents()) == 0:
		return e.whyEmpty(m, workload)
	}
	return ""
}

// mostlyWorks tells a few bad machines in a large fleet from a pod that brings its nodes down.
func (e *evidence) mostlyWorks(m launched, workload string) bool {
	if e.working == nil {
		e.working = map[[2]string]int{}
		for _, other := range e.machines {
			if !e.isJudged(other) {
				continue
			}
			vote := 1
			if other.node.stage == unready {
				vote = -1
			}
			for _, workload := range other.Spec.Workloads {
				e.working[[2]string{other.group.Name, workload}] += vote
			}
		}
	}
	return e.working[[2]string{m.group.Name, workload}] > 0
}

// whyEmpty returns "" unless a pod that the machine was meant for still has no node.
func (e *evidence) whyEmpty(m launched, workload string) string {
	if e.waiting == nil {
		e.waiting, e.stalled = map[[2]string]*scheduling.Pod{}, map[string]*scheduling.Pod{}
		for _, pod := range e.state.stalled {
			e.stalled[workloadOf(pod)] = pod
		}
		for _, pod := range e.unplaced {
			workload := workloadOf(pod)
			e.waiting[[2]string{workload, pod.Key()}] = pod
			// Other controllers' pods differ, so a machine that is done with one may rightly not suit the next.
			if isSpare(pod) || ownerOf(pod.Pod).kind == "ReplicaSet" {
				e.waiting[[2]string{workload, anyAlike}] = pod
			}
		}
	}
	if pod := e.stalled[workload]; pod != nil {
		return fmt.Sprintf("node %s stayed empty, and pod %s is pending: %s", m.node.Name, pod.Key(), e.whyStalled(pod).Message)
	}
	// The scheduler may be about to bind the pods that this plan has placed on it.
	if len(m.node.incoming()) > 0 {
		return ""
	}
	for _, key := range append(slices.Clone(m.Spec.Pods), anyAlike) {
		if pod := e.waiting[[2]string{workload, key}]; pod != nil {
			return fmt.Sprintf("node %s stayed empty, and pod %s does not fit on it", m.node.Name, pod.Key())
		}
	}
	return ""
}

// anyAlike stands for any pod of a workload whose pods are all alike.
const anyAlike = "*"

// rejectedOn returns a pod that the node's kubelet has refused or thrown out, or nil. One whose containers failed has no reason.
func (s *state) rejectedOn(n *node) *corev1.Pod {
	if s.rejected == nil {
		s.rejected = map[string]*corev1.Pod{}
		for _, pod := range s.snapshot.Pods {
			if reason := pod.Status.Reason; pod.Status.Phase == corev1.PodFailed && reason != "" && reason != "DeadlineExceeded" && !podutil.IsOwnedByNode(pod) {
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
