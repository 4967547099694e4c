package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/scene"
)

func TestNodesAreConsolidatedDrainedAndRepaired(t *testing.T) {
	t.Parallel()
	inPools(t, freshCluster(t), map[string]func(*pool){
		"a PodDisruptionBudget keeps an underused node until it allows the eviction": pdbKeepsNode,
		"a replacement is ready, and the old node cordoned, before eviction":         replacementComesFirst,
		"a drain that cannot finish is undone":                                       stuckDrain,
		"a single replica starts first":                                              startsFirst,
		"pods are evicted to free capacity for a new DaemonSet":                      newDaemonSetOnFullNode,
		"pods are rebalanced when a zone gains a node":                               rebalancesSpread,
		"deleting a NodeRequest drains its node, within the PodDisruptionBudget":     deletedRequest,
		"a node that stays NotReady is replaced":                                     unreadyNode,
	})
}

const consolidateAtOnce = `{"scaleDown":{"emptyAfter":"1s","underusedAfter":"1s"}}`

// twoIdleNodes leaves one replica of web on each of two nodes, either of which could hold both.
func twoIdleNodes(p *pool) {
	p.group(smallMachine)
	p.deploy("filler", 2, "cpu=2500m")
	p.running("filler", 2)
	p.deploy("web", 2, "cpu=1")
	p.running("web", 2)
	p.scale("filler", 0)
	p.running("filler", 0)
}

func pdbKeepsNode(p *pool) {
	twoIdleNodes(p)
	pdb := p.pdb("web", 2)
	p.editGroup(consolidateAtOnce)
	must(p.t, mentions(p.command("plan", "--all"), "PodDisruptionBudget "+p.name+"/web allows no disruption"))
	p.hasNodes("small", "small")

	p.patch(pdb, `{"spec":{"minAvailable":1}}`)
	p.hasNodes("small")
	p.running("web", 2)
	must(p.t, same(2, p.launched()))
}

func replacementComesFirst(p *pool) {
	p.group(smallMachine, largeMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.BootTime = scene.Duration("3s") }))
	p.deploy("filler", 1, "cpu=6")
	old := p.running("filler", 1)[0].Spec.NodeName
	p.deploy("web", 1, "cpu=1")
	p.running("web", 1)

	// All objects in one etcd share one sequence of revisions, so resource versions give the order of the changes.
	api := kubernetes.NewForConfigOrDie(p.Config())
	nodes, err := api.CoreV1().Nodes().Watch(p.t.Context(), metav1.ListOptions{ResourceVersion: "0", LabelSelector: v1alpha1.LabelNodeGroup + "=" + p.name})
	must(p.t, err)
	defer nodes.Stop()
	pods, err := api.CoreV1().Pods(p.name).Watch(p.t.Context(), metav1.ListOptions{ResourceVersion: "0", LabelSelector: "app=web"})
	must(p.t, err)
	defer pods.Stop()
	p.scale("filler", 0)
	p.editGroup(consolidateAtOnce)
	p.hasNodes("small")
	p.running("web", 1)

	ready := firstRevision(p.t, nodes, func(n *corev1.Node) bool { return n.Name != old && len(n.Spec.Taints) == 0 })
	cordoned := firstRevision(p.t, nodes, func(n *corev1.Node) bool {
		return n.Name == old && n.Spec.Unschedulable && n.Labels[corev1.LabelNodeExcludeBalancers] != ""
	})
	evicted := firstRevision(p.t, pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if ready >= cordoned || cordoned >= evicted {
		p.t.Errorf("the new node was ready at revision %d, the old one cordoned at %d and its pod evicted at %d", ready, cordoned, evicted)
	}
	must(p.t, same(2, p.launched()))
}

func firstRevision[T metav1.Object](t *testing.T, changes watch.Interface, matches func(T) bool) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	defer context.AfterFunc(ctx, changes.Stop)()
	for change := range changes.ResultChan() {
		if object, isKind := change.Object.(T); isKind && matches(object) {
			revision, err := strconv.Atoi(object.GetResourceVersion())
			must(t, err)
			return revision
		}
	}
	t.Fatal("timed out waiting for the change")
	return 0
}

// stuckDrain has a PodDisruptionBudget that allows only one eviction, because nothing replaces the evicted pod.
func stuckDrain(p *pool) {
	p.group(smallMachine, scene.Size(2, 2))
	nodes := p.hasNodes("small", "small")
	for i := range 2 {
		pod := scene.Pod("web", i, "cpu=1", scene.In(p.name), scene.OwnedBy(""), p.onPoolNodes(), scene.On(nodes[0].Name), scene.Annotated("cluster-autoscaler.kubernetes.io/safe-to-evict=true"))
		pod.UID = ""
		p.create(&pod)
	}
	p.deploy("anchor", 1, "cpu=1", scene.Selects(scene.Host+"="+nodes[1].Name))
	p.running("anchor", 1)
	p.running("web", 2)
	p.pdb("web", 1)
	p.editGroup(`{"minSize":0,"scaleDown":{"underusedAfter":"1s","drainTimeout":"6s"}}`)

	must(p.t, mentions(p.waitForEvent("", nodes[0].Name, "Uncordoned").Note, "could not be evicted within 6s"))
	if _, excluded := p.hasNodes("small", "small")[0].Labels[corev1.LabelNodeExcludeBalancers]; excluded {
		p.t.Error("the node is still excluded from load balancers")
	}
	p.running("web", 1)
}

func startsFirst(p *pool) {
	p.group(smallMachine, largeMachine)
	p.deploy("filler", 1, "cpu=6")
	p.running("filler", 1)
	p.deploy("web", 1, "cpu=2")
	p.scale("filler", 0)
	p.running("web", 1)
	// This PodDisruptionBudget blocks every eviction, so only a rollout can move the pod.
	p.pdb("web", 1)
	p.editGroup(`{"scaleDown":{"emptyAfter":"1s","underusedAfter":"1s","move":{"startFirst":true}}}`)
	p.hasNodes("small")
	p.running("web", 1)
}

func newDaemonSetOnFullNode(p *pool) {
	p.group(smallMachine)
	p.deploy("web", 4, "cpu=1")
	p.running("web", 4)
	p.editGroup(`{"minSize":2,"scaleDown":{"cooldown":"0"}}`)
	p.hasNodes("small", "small")
	p.create(scene.NewDaemonSet(p.name, "agent", "cpu=500m", p.onPoolNodes()))
	p.running("agent", 2)
	p.running("web", 4)
	p.hasNodes("small", "small")
	must(p.t, same(2, p.launched()))
}

func rebalancesSpread(p *pool) {
	p.group(smallMachine, scene.Zones("a"))
	p.deploy("web", 4, "cpu=500m", scene.Spreads("app=web", scene.Zone))
	p.running("web", 4)
	p.editGroup(`{"minSize":2,"zones":["b"],"rebalance":{"topologySpread":true},"scaleDown":{"cooldown":"0"}}`)
	p.eventually("two pods in each zone", func() error {
		onNode := map[string]int{}
		for _, pod := range p.running("web", 4) {
			onNode[pod.Spec.NodeName]++
		}
		return same([]int{2, 2}, slices.Collect(maps.Values(onNode)))
	})
	p.hasNodes("small a", "small b")
}

func deletedRequest(p *pool) {
	p.group(smallMachine)
	p.deploy("web", 1, "cpu=1")
	old := p.running("web", 1)[0].Spec.NodeName
	pdb := p.pdb("web", 1)
	p.kubectl("delete", "noderequest", old, "--wait=false")
	p.eventually("the drain to wait for the PodDisruptionBudget", func() error {
		return mentions(p.kubectl("get", "noderequest", old, "-o", "yaml"), "phase: Draining", "PodDisruptionBudget")
	})
	must(p.t, same(old, p.running("web", 1)[0].Spec.NodeName))

	must(p.t, p.Delete(p.t.Context(), pdb))
	p.eventually("another node", func() error { return same(true, p.hasNodes("small")[0].Name != old) })
	p.running("web", 1)
}

func unreadyNode(p *pool) {
	p.group(smallMachine)
	p.deploy("web", 1, "cpu=1", func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	old := p.running("web", 1)[0].Spec.NodeName
	// The machine keeps running, but its kubelet stops reporting.
	p.eventually("the kubelet to be stopped", func() error {
		record := p.machines()[0]
		record.Data["machine.json"] = strings.Replace(record.Data["machine.json"], "{", `{"neverRegisters":true,`, 1)
		return p.Update(p.t.Context(), &record)
	})
	p.kubectl("patch", "node", old, "--subresource=status", fmt.Sprintf(`--patch={"status":{"conditions":[{"type":"Ready","status":%q}]}}`, corev1.ConditionFalse))
	p.editGroup(`{"scaleDown":{"unreadyAfter":"1s"}}`)
	p.eventually("another node", func() error { return same(true, p.hasNodes("small")[0].Name != old) })
	p.eventually("the pod to run there", func() error { return same(true, p.running("web", 1)[0].Spec.NodeName != old) })
	must(p.t, same(2, p.launched()))
}
