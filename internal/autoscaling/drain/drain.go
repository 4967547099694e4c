// Package drain empties a cordoned node. It only ever asks the Eviction API, so PodDisruptionBudgets and grace
// periods hold, and it reads the node's pods from the API server itself, since a cache may lack the latest.
package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Drainer takes drains a step further. No call waits for a pod.
type Drainer struct {
	Client client.Client
	Live   client.Reader
	// Evict posts an eviction once, without the client's usual retries.
	Evict func(context.Context, *policyv1.Eviction) error
	// Evicted is told of each pod that was.
	Evicted func(*corev1.Pod, *corev1.Node)
}

// Order says what to move off a node.
type Order struct {
	Node *corev1.Node
	// Only, unless nil, holds the only pods that may be evicted.
	Only map[types.UID]bool
	// Whole says that the node is to be left empty.
	Whole bool
	// Doomed says that the cloud will end the machine whatever happens, so a pod that must stay holds up no other.
	Doomed bool
	// StartFirst names the Deployments to roll out in place of evicting their pods.
	StartFirst map[types.UID]types.NamespacedName
	// DetachBy is when to stop waiting for volumes to detach.
	DetachBy time.Time
}

// Step evicts what it can, and says what the drain waits for. That is "" once it is done.
func (d *Drainer) Step(ctx context.Context, order Order, now time.Time) (waitingFor string, err error) {
	var pods corev1.PodList
	if err := d.Live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": order.Node.Name}); err != nil {
		return "", fmt.Errorf("list the pods of node %s: %w", order.Node.Name, err)
	}
	evict, waitingFor := next(order, pods.Items, now)
	var errs []error
	for _, pod := range evict {
		refusal, err := d.move(ctx, order, pod)
		if refusal != "" {
			waitingFor = refusal
		}
		errs = append(errs, err)
	}
	return waitingFor, errors.Join(errs...)
}

// next returns the pods to evict now, and what the drain waits for.
func next(order Order, pods []corev1.Pod, now time.Time) (evict []*corev1.Pod, waitingFor string) {
	claimsThatStay := 0
	for i := range pods {
		pod := &pods[i]
		name := pod.Namespace + "/" + pod.Name
		allowed := order.Only == nil || order.Only[pod.UID]
		switch {
		case podutil.IsFinished(pod), !order.Whole && !allowed:
		case pod.DeletionTimestamp != nil:
			if now.Before(endsBy(pod, order.Node)) {
				waitingFor = "pod " + name + " to end"
			}
		case planner.Protection(pod, now) != "" && order.Doomed:
			waitingFor = fmt.Sprintf("pod %s, which has the annotation %s", name, planner.Protection(pod, now))
		case planner.Protection(pod, now) != "":
			return nil, fmt.Sprintf("pod %s, which has the annotation %s", name, planner.Protection(pod, now))
		case podutil.IsOwnedByNode(pod):
			claimsThatStay += claims(pod)
		case !allowed:
			return nil, "a new decision, since pod " + name + " has arrived"
		default:
			evict, waitingFor = append(evict, pod), "pod "+name+" to end"
		}
	}
	// The largest go first, while there is most room for their successors.
	slices.SortStableFunc(evict, func(a, b *corev1.Pod) int {
		larger, smaller := podutil.Requests(b), podutil.Requests(a)
		return larger.Cpu().Cmp(*smaller.Cpu())
	})
	// A volume still attached to an ended machine can take minutes to come free for its pod's next node.
	if attached := len(order.Node.Status.VolumesAttached) - claimsThatStay; waitingFor == "" && order.Whole && attached > 0 && planner.IsReady(order.Node) && now.Before(order.DetachBy) {
		waitingFor = fmt.Sprintf("%d volumes to detach", attached)
	}
	return evict, waitingFor
}

// endsBy is when to stop waiting for a terminating pod. A working kubelet gets a margin; a lost one will never report.
func endsBy(pod *corev1.Pod, node *corev1.Node) time.Time {
	if planner.IsReady(node) {
		return pod.DeletionTimestamp.Add(time.Minute)
	}
	return pod.DeletionTimestamp.Time
}

func claims(pod *corev1.Pod) (count int) {
	for i := range pod.Spec.Volumes {
		if scheduling.ClaimName(pod, &pod.Spec.Volumes[i]) != "" {
			count++
		}
	}
	return count
}

//chaos:guard a drain evicts and never deletes
func (d *Drainer) move(ctx context.Context, order Order, pod *corev1.Pod) (refusal string, err error) {
	if deployment, startFirst := order.StartFirst[pod.UID]; startFirst {
		return "", d.rollOut(ctx, deployment, pod)
	}
	err = d.Evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	})
	switch {
	case err == nil:
		d.Evicted(pod, order.Node)
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
	case apierrors.IsTooManyRequests(err):
		return fmt.Sprintf("a PodDisruptionBudget to allow the eviction of pod %s/%s", pod.Namespace, pod.Name), nil
	default:
		return "", fmt.Errorf("evict pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return "", nil
}

// rollOut writes the same value however often it is called, so one move is one rollout.
func (d *Drainer) rollOut(ctx context.Context, name types.NamespacedName, pod *corev1.Pod) error {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	before := deployment.DeepCopy()
	deployment.Spec.Template.Annotations = map[string]string{v1alpha1.AnnotationMovedFrom: pod.Name}
	if err := d.Client.Patch(ctx, deployment, client.StrategicMergeFrom(before)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("roll out Deployment %s: %w", name, err)
	}
	return nil
}
