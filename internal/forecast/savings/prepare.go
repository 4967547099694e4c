package savings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/text"
)

// DumpCommand gets everything that an estimate reads from Kubernetes' own kinds.
const DumpCommand = "kubectl get nodes,ns,pods,deploy,sts,ds,hpa,pdb,pvc,pv,sc,csinodes,csidrivers -A -o json"

// InputError means that the cluster or the files hold too little for an estimate.
type InputError struct{ error }

func inputErrorf(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

// prepare returns today's cluster with Podtide in charge of it. Its groups offer only the machine types that they have.
// allGroups offer every type that Podtide would choose from.
func (e *estimator) prepare(snapshot plan.Snapshot) (today cluster, allGroups []plan.Group, err error) {
	// What the controllers are in the middle of is planned afresh, with reservations on.
	snapshot.Requests, snapshot.Disruptions, snapshot.Reservations = nil, nil, &placement.Reservations{}
	if today, err = e.keepRunningPods(cluster{Snapshot: snapshot, now: e.At}); err != nil {
		return cluster{}, nil, err
	}
	e.warnOfMissingKinds(today)
	if today, err = e.priceNodes(today); err != nil {
		return cluster{}, nil, err
	}
	today = today.editNodes(func(node *corev1.Node) {
		key := offering.KeyOfNode(node)
		machine, _ := e.Catalog.Machine(key.Machine)
		node.Labels = labels.Merge(labels.Set{corev1.LabelOSStable: "linux", corev1.LabelArchStable: cmp.Or(machine.Arch, "amd64")}, node.Labels)
		node.Labels[v1alpha1.LabelCapacityType] = string(key.CapacityType)
	})
	today.Groups, allGroups = e.groupsFor(today)
	e.assume("Today's cost is that of the nodes as they are, for a month of %d hours. It leaves out disks, traffic, load balancers and the control plane's fee.", text.HoursPerMonth)
	e.assume("In the estimate, pods keep their requests and their architecture, and none moves from on-demand to spot.")
	e.assume("Every namespace but kube-system is opted in to the packing scheduler.")
	e.reportPodsWithoutRequests(today)
	return e.restrictPods(e.withInferredDaemonSets(today)), allGroups, nil
}

// keepRunningPods leaves out the pods that today's nodes don't run, so that today and after are the cost of the same pods.
func (e *estimator) keepRunningPods(c cluster) (cluster, error) {
	nodes, absent, pending := sets.New[string](), sets.New[string](), 0
	for i := range c.Nodes {
		nodes.Insert(c.Nodes[i].Name)
	}
	var missing []string
	if len(c.Nodes) == 0 {
		missing = append(missing, "Nodes")
	}
	if len(c.Pods) == 0 {
		missing = append(missing, "Pods")
	}
	if len(missing) > 0 {
		return c, inputErrorf("the input has no %s, and an estimate needs both the nodes and the pods that run on them; get them with: %s", strings.Join(missing, " and no "), DumpCommand)
	}
	c = c.mapPods(func(pod *corev1.Pod) *corev1.Pod {
		switch {
		case !podutil.IsActive(pod):
		case pod.Spec.NodeName == "":
			pending++
		case !nodes.Has(pod.Spec.NodeName):
			absent.Insert(pod.Spec.NodeName)
		default:
			return pod
		}
		return nil
	})
	if len(c.Pods) == 0 {
		return c, inputErrorf("none of the input's Pods runs on one of its Nodes; get both from one cluster with: %s", DumpCommand)
	}
	if len(absent) > 0 {
		e.warn("pods run on %s that the input lacks (%s), and are left out", text.Count(len(absent), "node"), text.List(sets.List(absent)))
	}
	if pending > 0 {
		e.assume("The estimate leaves out %s.", text.Count(pending, "pending pod"))
	}
	return c, nil
}

// warnOfMissingKinds names what the pods refer to and the files lack.
func (e *estimator) warnOfMissingKinds(c cluster) {
	if len(e.Documents) == 0 {
		return
	}
	switch isBound := func(claim corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }; {
	case len(c.Claims) == 0 && slices.ContainsFunc(c.Pods, hasClaims):
		e.warn("the input has no PersistentVolumeClaims, so pods with volumes are left where they are; get everything with: %s", DumpCommand)
	case len(c.Volumes) == 0 && slices.ContainsFunc(c.Claims, isBound):
		e.warn("the input has no PersistentVolumes, so pods with volumes are left where they are; get everything with: %s", DumpCommand)
	}
	// Every cluster has system pods. Without them the dump is probably of one namespace, and most nodes would look empty.
	fromCluster := slices.ContainsFunc(c.Pods, func(pod *corev1.Pod) bool { return pod.UID != "" })
	if first := c.Pods[0].Namespace; fromCluster && !slices.ContainsFunc(c.Pods, func(pod *corev1.Pod) bool { return pod.Namespace != first }) {
		e.warn("the input has pods of namespace %s only, so the saving is too high if the cluster has others; get everything with: %s", first, DumpCommand)
	}
	if len(c.PDBs) == 0 {
		e.assume("The input has no PodDisruptionBudgets, so none keeps a pod from moving.")
	}
}

// reportPodsWithoutRequests says that such pods seem to need no machine, and to cost nothing.
func (e *estimator) reportPodsWithoutRequests(c cluster) {
	_, without := c.without(func(pod *corev1.Pod) bool {
		return !podutil.IsOwnedByNode(pod) && pod.Spec.Resources == nil && !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return !c.Resources.Requests.Cpu().IsZero() || !c.Resources.Requests.Memory().IsZero()
		})
	})
	const aFew = 0.05
	switch count := text.Count(len(without), "pod"); {
	case len(without) == 0:
	case float64(len(without)) <= aFew*float64(len(c.Pods)):
		e.assume("No capacity is kept for %s with no CPU or memory request.", count)
	default:
		e.warn("the saving is too high, because no capacity is kept for %s with no CPU or memory request, such as %s/%s; set their requests, or a LimitRange's defaults",
			count, without[0].Namespace, without[0].Name)
	}
}
