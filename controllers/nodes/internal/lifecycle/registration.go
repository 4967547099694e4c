package nodes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// How long a failed offering is set aside. A machine that never started cost money, so it is not tried again as soon.
const (
	setAsideAfterRefusal = 3 * time.Minute
	setAsideAfterTimeout = 15 * time.Minute
)

// advance takes a machine towards being a ready node, and returns when to look again.
func (l *life) advance(ctx context.Context) (time.Duration, error) {
	if !controllerutil.ContainsFinalizer(l.request, v1alpha1.Finalizer) {
		_, err := edit(ctx, l.client, l.request, func(r *v1alpha1.NodeRequest) { controllerutil.AddFinalizer(r, v1alpha1.Finalizer) })
		return 0, err
	}
	if l.request.Status.ProviderID == "" {
		return l.launch(ctx)
	}
	node, err := l.nodeOf(ctx, l.request)
	switch {
	case err != nil:
		return 0, err
	case l.request.Status.Phase == v1alpha1.PhaseReady:
		return l.watchOver(ctx, node)
	case node == nil:
		return l.awaitNode(ctx)
	}
	return l.register(ctx, node)
}

func (l *life) launch(ctx context.Context) (time.Duration, error) {
	// An adopted, claimed or restored request has its machine already.
	if providerID := planner.ProviderID(l.request); providerID != "" {
		l.launched(providerID)
		return 0, nil
	}
	if l.group.Spec.Paused {
		l.waitIn(v1alpha1.PhaseRequested, "the group to be unpaused")
		return 0, nil
	}
	machine, err := l.provider.Launch(ctx, l.group, l.request)
	switch err = l.noteWrite(l.group, err); {
	case err == nil:
		bound, err := l.bind(ctx, l.request, machine)
		if err != nil {
			return 0, err
		}
		l.request = bound
		l.launched(machine.ProviderID)
	case errors.Is(err, cloud.ErrScalesByTargetSize):
		l.setCondition(conditionLaunched, false, reasonAwaitingMachine, "")
		return l.awaitStart(v1alpha1.PhaseRequested, "the cloud to add a machine to the group"), nil
	//chaos:guard a launch with no reply is retried
	case cloud.IsRefusal(err):
		l.fail(failureReason(err), err.Error(), setAsideAfterRefusal)
	default:
		// The machine may exist all the same, so the same request is tried again for a while before another is made.
		// Only the first error is recorded: each has a new request id, and each write would bring a retry with no pause.
		if meta.FindStatusCondition(l.request.Status.Conditions, conditionLaunched) == nil {
			l.setCondition(conditionLaunched, false, v1alpha1.FailureLaunch, err.Error())
			l.askForCensus(l.group)
		}
		l.waitIn(v1alpha1.PhaseRequested, "the cloud to accept the launch")
		if l.now().Sub(since(l.request, conditionLaunched)) < min(setAsideAfterRefusal, planner.BootTimeout(l.group)) {
			return 0, fmt.Errorf("launch: %w", err)
		}
		l.fail(v1alpha1.FailureLaunch, err.Error(), setAsideAfterRefusal)
	}
	return 0, nil
}

func (l *life) launched(providerID string) {
	l.request.Status.ProviderID = providerID
	l.setCondition(conditionLaunched, true, "Launched", "")
	l.waitIn(v1alpha1.PhaseLaunched, "the machine to register its node")
}

// awaitNode gives up a machine that does not register, unless it may be serving some other cluster or a Node that hides its id.
func (l *life) awaitNode(ctx context.Context) (time.Duration, error) {
	if l.bootTimeLeft() <= 0 && l.request.Spec.AdoptedProviderID != "" {
		if ours, err := l.groupServesThisCluster(ctx); err != nil || !ours {
			l.waitIn(v1alpha1.PhaseLaunched, "a Node with this provider id; no machine of the group has had one, so check that the group is this cluster's")
			return censusPoll, err
		}
	}
	return l.awaitStart(v1alpha1.PhaseLaunched, "the machine to register its node"), nil
}

// ownsByTags reports whether the group's machines carry the names of their cluster and their request.
func ownsByTags(group *v1alpha1.NodeGroup) bool {
	return group.Spec.Provider.AWSFleet != nil || group.Spec.Provider.Simulated != nil
}

func (l *life) groupServesThisCluster(ctx context.Context) (bool, error) {
	if ownsByTags(l.group) || len(l.group.Status.Learned) > 0 {
		return true, nil
	}
	var requests v1alpha1.NodeRequestList
	err := l.client.List(ctx, &requests, client.MatchingFields{indexGroup: l.group.Name}, client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(requests.Items, func(r v1alpha1.NodeRequest) bool { return r.Status.NodeName != "" }), err
}

// patient reports whether no machine may be given up for lack of a node: an upgrade takes Nodes away and brings them back.
func (l *life) patient() bool {
	return l.group.Spec.Paused || (l.group.Status.Cloud != nil && l.group.Status.Cloud.Upgrading != "")
}

// foundRunning reports whether the node was there before its request, as after a restore from backup.
func (l *life) foundRunning(node *corev1.Node) bool {
	return l.request.Spec.AdoptedProviderID != "" || node.CreationTimestamp.Before(&l.request.CreationTimestamp)
}

func (l *life) fail(reason, message string, setAside time.Duration) {
	l.request.Status.Failure = &v1alpha1.Failure{Reason: reason, Message: message, SetAsideUntil: metav1.NewTime(l.now().Add(setAside))}
	l.setCondition(v1alpha1.ConditionReady, false, reason, message)
}

func (l *life) bootTimeLeft() time.Duration {
	return since(l.request, conditionLaunched).Add(planner.BootTimeout(l.group)).Sub(l.now())
}

func (l *life) awaitStart(phase v1alpha1.Phase, what string) time.Duration {
	l.waitIn(phase, what)
	left := l.bootTimeLeft()
	if left <= 0 && l.patient() {
		return censusPoll
	}
	if left <= 0 {
		l.fail(v1alpha1.FailureBootTimeout, fmt.Sprintf("waited %s for %s", planner.BootTimeout(l.group), what), setAsideAfterTimeout)
	}
	return max(left, 0)
}

func (l *life) register(ctx context.Context, node *corev1.Node) (time.Duration, error) {
	// Labels, taints and the lifting of the unregistered taint are one write, so that no pod lands in between.
	dressed, err := edit(ctx, l.client, node, l.dress)
	if err != nil {
		return 0, fmt.Errorf("label and taint node: %w", err)
	}
	if dressed.ResourceVersion != node.ResourceVersion {
		// The write brings the request back here. A plan that saw it Ready beside the old Node would launch again.
		return 0, nil
	}
	l.request.Status.NodeName = node.Name
	if awaited := planner.Awaited(l.group, l.request, node, l.request.Spec.Allocatable); awaited != "" {
		inService, err := l.inServiceAnyway(ctx, node)
		if err != nil {
			return 0, err
		}
		if !inService {
			return l.awaitStart(v1alpha1.PhaseRegistered, awaited), nil
		}
	}
	l.request.Status.Phase = v1alpha1.PhaseReady
	return l.watchOver(ctx, node)
}

// inServiceAnyway reports whether a node that never finished starting must be kept: it was found running, or pods use it.
func (l *life) inServiceAnyway(ctx context.Context, node *corev1.Node) (bool, error) {
	if l.foundRunning(node) {
		return l.bootTimeLeft() <= 0 || l.now().Sub(node.CreationTimestamp.Time) >= planner.BootTimeout(l.group), nil
	}
	if l.bootTimeLeft() > 0 {
		return false, nil
	}
	var pods corev1.PodList
	err := l.client.List(ctx, &pods, client.MatchingFields{indexNodeName: node.Name}, client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !podutil.IsOwnedByNode(&pod) && !podutil.IsFinished(&pod) }), err
}

func (l *life) dress(node *corev1.Node) {
	if l.group.Spec.Paused && l.foundRunning(node) {
		return
	}
	labels := map[string]string{}
	maps.Copy(labels, l.request.Spec.Labels)
	maps.Copy(labels, node.Labels)
	node.Labels = labels
	maps.Copy(node.Labels, offering.GroupLabels(l.group, l.request.Spec.CapacityType))
	isNew := !l.foundRunning(node) || slices.ContainsFunc(node.Spec.Taints, isUnregistered)
	for _, taint := range offering.AllTaints(l.group, l.request.Spec.Taints) {
		// On a node that was found running, NoExecute would throw pods off with no regard for their budgets.
		if taint.Effect == corev1.TaintEffectNoExecute && !isNew {
			continue
		}
		if at := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); at >= 0 {
			node.Spec.Taints[at].Value = taint.Value
		} else {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUnregistered)
}

func isUnregistered(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintUnregistered }

const reasonNodeMissing = "NodeMissing"

// watchOver keeps a started machine's condition true to its node. A NotReady node is the planner's to replace;
// a machine whose Node was deleted is ended here, since a kubelet does not register twice.
func (l *life) watchOver(ctx context.Context, node *corev1.Node) (time.Duration, error) {
	switch {
	case node == nil:
		// The wait counts from the deletion, even if the node had not been Ready before it.
		if ready := meta.FindStatusCondition(l.request.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Reason != reasonNodeMissing {
			ready.LastTransitionTime = metav1.NewTime(l.now())
		}
		l.setCondition(v1alpha1.ConditionReady, false, reasonNodeMissing, "the Node was deleted; the machine ends after the group's bootTimeout unless it registers again")
		if left := since(l.request, v1alpha1.ConditionReady).Add(planner.BootTimeout(l.group)).Sub(l.now()); left > 0 {
			return left, nil
		}
		if l.patient() {
			return censusPoll, nil
		}
		return 0, l.client.Delete(ctx, l.request.DeepCopy(), client.Preconditions{UID: &l.request.UID})
	case node.Labels[v1alpha1.LabelNodeGroup] != l.group.Name || slices.ContainsFunc(node.Spec.Taints, isUnregistered):
		if _, err := edit(ctx, l.client, node, l.dress); err != nil {
			return 0, fmt.Errorf("label and taint node again: %w", err)
		}
	}
	l.request.Status.NodeName = node.Name
	if !planner.IsReady(node) {
		l.setCondition(v1alpha1.ConditionReady, false, "NodeNotReady", "the node is not Ready")
		return 0, nil
	}
	l.setCondition(v1alpha1.ConditionReady, true, "Ready", "")
	return l.deleteStaleNodes(ctx)
}

// deleteStaleNodes deletes the Nodes that the machine has left behind, which frees their pods. It returns when to look again.
func (l *life) deleteStaleNodes(ctx context.Context) (wait time.Duration, err error) {
	_, stale, err := l.nodesOf(ctx, planner.ProviderID(l.request))
	if err != nil || l.group.Spec.Paused {
		return 0, err
	}
	for _, node := range stale {
		if planner.IsReady(node) {
			continue
		}
		if left := planner.RepairDue(l.group, node).Sub(l.now()); left > 0 {
			wait = max(wait, left)
			continue
		}
		if err := l.deleteNode(ctx, node); err != nil {
			return 0, err
		}
		l.event(l.request, corev1.EventTypeNormal, "Reregistered", "Delete "+node.Name, fmt.Sprintf("deleted Node %s, since its machine is now node %s", node.Name, l.request.Status.NodeName))
	}
	return wait, nil
}
