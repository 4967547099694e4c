package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

// patientScheduler keeps a busy test machine from making the scheduler go on without the extender.
var patientScheduler = sandbox.Options{ExtenderTimeout: 10 * time.Second}

func packed(pod *corev1.Pod) { pod.Spec.SchedulerName = sandbox.PackingScheduler }

// reservedNode is a node of 4 CPUs, in a sandbox whose controllers are stopped so that the test can write the reservations.
type reservedNode struct {
	*pool
	node string
}

func (c *cluster) newReservedNode() reservedNode {
	p := c.newPool()
	packingCluster{c}.addNodes(p.name, 1, 0)
	return reservedNode{p, p.name + "-0"}
}

func (r reservedNode) start(app, requests string, options ...scene.PodOption) {
	r.create(new(scene.Pod(app, 0, requests, append(options, packed, scene.In(r.name), scene.Selects("pool="+r.name), func(pod *corev1.Pod) {
		pod.OwnerReferences, pod.UID, pod.Spec.TerminationGracePeriodSeconds = nil, "", new(int64(0))
	})...)))
}

func (r reservedNode) write(text string) {
	data, err := json.Marshal(corev1.ConfigMap{Data: map[string]string{placement.DataKey: text}})
	must(r.t, err)
	r.patch(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: placement.ConfigMap}}, string(data))
}

// reserve holds 3 CPUs for the pod "owner", and returns once the extender refuses them to a pod named "stranger".
func (r reservedNode) reserve(lifetime time.Duration) {
	text, _, err := placement.Reservations{Deadline: time.Now().Add(lifetime), Nodes: []placement.NodeReservations{{
		Node: r.node, Reservations: []placement.Reservation{{Workload: r.name + "/Pod/owner-0", Requests: scene.Resources("cpu=3"), Pods: 1}},
	}}}.Encode()
	must(r.t, err)
	r.write(text)
	// The restart makes sure that the extender has read them.
	must(r.t, r.Restart(r.t.Context(), sandbox.Placement))
	r.start("stranger", "cpu=2")
	r.eventually("the extender to refuse a pod", func() error { return mentions(fmt.Sprint(r.pods("stranger")[0].Status), placement.RefusedReason) })
}

func (r reservedNode) bound(app string) {
	r.t.Helper()
	r.eventually(app+" to be bound", func() error { return same(r.node, r.pods(app)[0].Spec.NodeName) })
}

func TestTheSchedulerKeepsToReservationsAndNeverDependsOnThem(t *testing.T) {
	t.Parallel()
	c := freshClusterWith(t, sandbox.Options{ExtenderTimeout: 3 * time.Second})
	must(t, c.Process(sandbox.Controllers).Stop())
	c.kubectl("create", "priorityclass", "urgent", "--value=10")
	urgent := func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "urgent" }
	extender := c.Process(sandbox.Placement)

	for name, scenario := range map[string]func(reservedNode){
		"reserved capacity goes to its pod, and the rest to any pod": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			r.start("small", "cpu=1")
			r.bound("small")
			r.start("owner", "cpu=3")
			r.bound("owner")
		},
		"a higher priority preempts, and takes reserved capacity": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			r.start("victim", "cpu=1")
			r.bound("victim")
			r.start("urgent", "cpu=4", urgent)
			r.bound("urgent")
		},
		"a refused pod is retried when the reservation ends": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			r.write("{}")
			r.bound("stranger")
		},
		"or is damaged": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			r.write("not JSON")
			r.bound("stranger")
		},
		"or is not renewed": func(r reservedNode) {
			r.reserve(15 * time.Second)
			r.bound("stranger")
		},
		"or ends while the extender restarts": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			extender.Kill()
			r.write("{}")
			must(r.t, extender.Start(r.t.Context()))
			r.bound("stranger")
		},
		"pods are bound while the extender is down": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			extender.Kill()
			r.start("next", "cpu=2")
			r.bound("next")
			r.bound("stranger")
			must(r.t, extender.Start(r.t.Context()))
		},
		"and while it hangs": func(r reservedNode) {
			r.reserve(placement.Lifetime)
			must(r.t, syscall.Kill(extender.PID(), syscall.SIGSTOP))
			defer func() { must(r.t, syscall.Kill(extender.PID(), syscall.SIGCONT)) }()
			r.start("next", "cpu=2")
			r.bound("next")
		},
	} {
		t.Run(name, func(t *testing.T) { scenario(c.in(t).newReservedNode()) })
	}
}

func TestPodsLandWhereThePlanPutsThem(t *testing.T) {
	t.Parallel()
	c := freshClusterWith(t, patientScheduler)
	inPools(t, c, map[string]func(*pool){
		"small pods that come first leave room for the large ones": func(p *pool) {
			p.group(smallMachine, func(spec *v1alpha1.NodeGroupSpec) { spec.Paused = true })
			for _, cpus := range []string{"1", "3"} {
				p.deploy("cpu"+cpus, 4, "cpu="+cpus, packed)
				p.waitForOutput("Unschedulable Unschedulable Unschedulable Unschedulable", "get", "pods", "-n", p.name, "-l", "app=cpu"+cpus, "-o", "jsonpath={..reason}")
			}
			p.editGroup(`{"paused":false}`)
			p.running("cpu1", 4)
			p.running("cpu3", 4)
			must(p.t, same(4, p.launched()))
		},
		"evicted pods fill their replacements exactly": func(p *pool) {
			p.group(scene.Machine("huge", "cpu=16 memory=64Gi", 10))
			p.deploy("cpu1", 4, "cpu=1", packed)
			p.running("cpu1", 4)
			p.deploy("cpu3", 4, "cpu=3", packed)
			p.running("cpu3", 4)
			p.editGroup(`{"scaleDown": {"underusedAfter": "1s"}, "machines": [
				{"type": "huge", "allocatable": {"cpu": "16", "memory": "64Gi"}, "pricePerHour": "10"},
				{"type": "small", "allocatable": {"cpu": "4", "memory": "16Gi"}, "pricePerHour": "1"}]}`)
			p.hasNodes("small", "small", "small", "small")
			p.running("cpu1", 4)
			p.running("cpu3", 4)
			must(p.t, same(5, p.launched()))
		},
		"several nodes are replaced by several, within a spread and a PodDisruptionBudget": func(p *pool) {
			p.group(smallMachine, scene.Zones("a", "b"))
			p.deploy("web", 4, "cpu=4", packed, scene.Spreads("app=web", scene.Zone))
			p.running("web", 4)
			p.pdb("web", 3)
			launched := p.launched()
			p.editGroup(`{"scaleDown": {"underusedAfter": "1h"}, "machines": [
				{"type": "small", "allocatable": {"cpu": "4", "memory": "16Gi"}, "pricePerHour": "1"},
				{"type": "large", "allocatable": {"cpu": "8", "memory": "32Gi"}, "pricePerHour": "1.5"}]}`)
			p.eventually("a Disruption", func() error { return mentions(p.kubectl("get", "disruptions"), p.name+"-", "replaced", "Waiting") })
			p.editGroup(`{"scaleDown": {"underusedAfter": "1s"}}`)
			p.hasNodes("large a", "large b")
			p.running("web", 4)
			must(p.t, same(launched+2, p.launched()))
		},
	})
	c.eventually("the reservations to end", func() error {
		_, stored, err := snapshot.Reservations(t.Context(), c.Client, v1alpha1.DefaultNamespace)
		must(t, err)
		return same(nil, stored.Nodes)
	})
	c.waitForOutput("", "get", "disruptions", "-o", "name")
}

func TestWithPodDeletionCostsAScaleInEmptiesANode(t *testing.T) {
	t.Parallel()
	options := patientScheduler
	options.Args = []string{"--pod-deletion-cost"}
	p := freshClusterWith(t, options).newPool()
	p.group(smallMachine)
	// Each of the three nodes has one pod of each app, so by default each ReplicaSet would pick its own node.
	apps := []string{"a", "b", "c", "d"}
	for _, app := range apps {
		p.deploy(app, 3, "cpu=1", packed, scene.Avoids("app="+app, scene.Host))
	}
	for _, app := range apps {
		p.eventually("the costs of "+app, func() error {
			return same(3, len(slices.DeleteFunc(p.running(app, 3), func(pod corev1.Pod) bool { return pod.Annotations[corev1.PodDeletionCost] == "" })))
		})
	}
	for _, app := range apps {
		p.scale(app, 1)
		p.running(app, 1)
	}
	p.editGroup(`{"scaleDown": {"emptyAfter": "1s"}}`)
	p.hasNodes("small")
	must(t, same(0.0, p.metric(sandbox.Controllers, "podtide_evictions_total")))
}
