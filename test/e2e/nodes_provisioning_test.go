package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

func TestPendingPodsGetNodes(t *testing.T) {
	t.Parallel()
	inPools(t, freshCluster(t), map[string]func(*pool){
		"nothing is launched twice while nodes boot, and empty ones are removed down to minSize": launchOnceThenEmpty,
		"a volume's zone is followed in a namespace that has not opted in":                       volumeZone,
		"a pod that no group can run is told why and blocks no other":                            unschedulablePod,
		"an offering with no capacity falls back to the next":                                    noCapacity,
		"a machine that never registers is terminated":                                           neverRegisters,
		"a GPU node that is slow to start is neither launched twice nor removed":                 slowGPUNode,
		"a machine smaller than declared is launched once":                                       overstatedMachine,
		"a pod that overfills its node fails, and its replacement gets a node":                   overfilledNode,
		"a paused group plans and does nothing":                                                  pausedGroup,
		"an invalid group is refused, naming the field":                                          invalidGroups,
	})
}

func launchOnceThenEmpty(p *pool) {
	// With a higher priority, the DaemonSet pod gets its resources even if another pod reaches a new node first.
	p.create(scene.NewDaemonSet(p.name, "logs", "cpu=500m", p.onPoolNodes(), func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-node-critical" }))
	p.deploy("web", 10, "cpu=1")
	p.group(smallMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.BootTime = scene.Duration("8s") }))
	p.eventually("four NodeRequests", func() error { return same(4, len(p.requests())) })
	plans := func() float64 { return p.metric(sandbox.Controllers, "podtide_plan_duration_seconds") }
	before := plans()
	p.eventually("five more plans", func() error {
		p.patch(scene.NewGroup(p.name), fmt.Sprintf(`{"metadata":{"annotations":{"poke":"%v"}}}`, plans()))
		return same(true, plans() >= before+5)
	})
	p.running("web", 10)
	p.running("logs", 4)
	must(p.t, same(4, p.launched()))

	p.editGroup(`{"minSize":1,"scaleDown":{"emptyAfter":"1s"}}`)
	p.scale("web", 0)
	p.hasNodes("small")
	p.waitForEvent("", p.name, "Removed")
	p.eventually("the cost to fall", func() error { return same(1, p.metric(sandbox.Controllers, "podtide_cost_per_hour", "group="+p.name)) })
}

func volumeZone(p *pool) {
	p.group(smallMachine, scene.Zones("us-east-1a", "us-east-1b", "us-east-1c"), scene.NodeLabels("team=data"), scene.Tainted("team"))
	p.ebs("data", "us-east-1b")
	p.deploy("db", 1, "cpu=1", scene.Claims("data"), scene.Tolerates("team"))
	pod := p.running("db", 1)[0]
	node := p.hasNodes("small us-east-1b")[0]
	must(p.t, same([]string{"data", "us-east-1", "on-demand"}, []string{node.Labels["team"], node.Labels[corev1.LabelTopologyRegion], node.Labels[v1alpha1.LabelCapacityType]}))
	must(p.t, same([]corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}, node.Spec.Taints))
	p.waitForEvent(p.name, pod.Name, "NodeRequested")

	_, err := p.tryKubectl("", "patch", "noderequest", node.Name, "--type=merge", `--patch={"spec":{"zone":"us-east-1a"}}`)
	must(p.t, mentions(fmt.Sprint(err), "is immutable"))
}

func unschedulablePod(p *pool) {
	p.group(smallMachine)
	p.deploy("huge", 1, "nvidia.com/gpu=8")
	p.deploy("web", 1, "cpu=1")
	node := p.running("web", 1)[0].Spec.NodeName
	huge, why := p.pods("huge")[0].Name, "needs 8 nvidia.com/gpu; group "+p.name+" offers none"
	must(p.t, mentions(p.waitForEvent(p.name, huge, "NoNodeWouldHelp").Note, why))
	must(p.t, mentions(p.command("explain", "pod", "--all", huge, "-n", p.name), why, "The scheduler says"))
	must(p.t, mentions(p.command("status", "--all"), why, node, "25%"))
	must(p.t, mentions(p.command("plan", "--all"), why, node))
	must(p.t, mentions(p.command("plan", "--all", "--at", "2027-03-15T09:00:00Z"), why, node))
}

func noCapacity(p *pool) {
	p.group(smallMachine, largeMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.NoCapacity = []string{"small"} }))
	p.deploy("web", 1, "cpu=1")
	p.running("web", 1)
	p.hasNodes("large")
	must(p.t, mentions(p.waitForEvent("", p.name, "NoCapacity").Note, "small"))
	must(p.t, same(2, p.launched()))
}

func neverRegisters(p *pool) {
	p.group(smallMachine, scene.Zones("a", "b"), func(spec *v1alpha1.NodeGroupSpec) {
		spec.BootTimeout, spec.Provider.Simulated.NeverRegisters = scene.Duration("10s"), []string{"a"}
	})
	p.deploy("web", 1, "cpu=1", scene.Prefers(scene.Term(scene.Zone, "In", "a")))
	p.running("web", 1)
	p.hasNodes("small b")
	p.waitForEvent("", p.name, "BootTimeout")
}

func slowGPUNode(p *pool) {
	late := p.name + "/gpu.present"
	p.create(scene.NewDaemonSet(p.name, "driver", "cpu=1", scene.Selects(late+"=true")))
	p.group(scene.Machine("gpu", "cpu=4 memory=16Gi nvidia.com/gpu=1", 3), func(spec *v1alpha1.NodeGroupSpec) {
		spec.StartupTaints = []v1alpha1.Taint{{Key: "cni", Effect: corev1.TaintEffectNoSchedule}}
		spec.Provider.Simulated.StartupTime, spec.Provider.Simulated.LateLabels = scene.Duration("6s"), map[string]v1alpha1.LabelValue{late: "true"}
	})
	p.editGroup(`{"scaleDown":{"emptyAfter":"0"}}`)
	p.deploy("train", 1, "cpu=1 nvidia.com/gpu=1")
	p.running("train", 1)
	p.running("driver", 1)
	must(p.t, same(1, p.launched()))

	p.scale("train", 0)
	p.hasNodes()
	p.deploy("wide", 1, "cpu=4 nvidia.com/gpu=1")
	p.eventually("the pod", func() error { return same(1, len(p.pods("wide"))) })
	must(p.t, mentions(p.waitForEvent(p.name, p.pods("wide")[0].Name, "NoNodeWouldHelp").Note, "offers at most 3 after DaemonSets"))
}

func overstatedMachine(p *pool) {
	p.group(smallMachine, largeMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.Reserved = scene.Resources("memory=1536Mi") }))
	p.editGroup(`{"scaleDown":{"emptyAfter":"0"}}`)
	for round, launches := range []int{2, 3} {
		app := fmt.Sprint("cache", round)
		p.deploy(app, 1, "memory=16Gi")
		p.running(app, 1)
		p.hasNodes("large")
		must(p.t, same(launches, p.launched()))
		p.scale(app, 0)
		p.hasNodes()
	}
}

// overfilledNode does what a second scheduler does when both choose the last free slot: it binds a pod regardless.
func overfilledNode(p *pool) {
	p.group(smallMachine)
	p.deploy("first", 1, "cpu=3")
	node := p.running("first", 1)[0].Spec.NodeName
	p.editGroup(`{"paused":true}`)
	p.eventually("the pause to be seen", func() error { return mentions(p.kubectl("get", "nodegroup", p.name, "-o", "yaml"), "reason: Paused") })
	p.deploy("second", 1, "cpu=3")
	p.eventually("the pod", func() error { return same(1, len(p.pods("second"))) })
	loser := p.pods("second")[0]
	must(p.t, p.SubResource("binding").Create(p.t.Context(), &loser, &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: node}}))
	p.editGroup(`{"paused":false}`)

	if p.running("second", 1)[0].Spec.NodeName == node {
		p.t.Error("both pods run on a node that fits only one")
	}
	must(p.t, p.Get(p.t.Context(), client.ObjectKeyFromObject(&loser), &loser))
	must(p.t, same([]string{"Failed", "OutOfcpu"}, []string{string(loser.Status.Phase), loser.Status.Reason}))
}

func pausedGroup(p *pool) {
	p.group(smallMachine, scene.Size(1, 5), func(spec *v1alpha1.NodeGroupSpec) { spec.Paused = true })
	p.deploy("web", 1, "cpu=1")
	p.eventually("a paused launch in the plan", func() error {
		var planned plan.Plan
		must(p.t, json.Unmarshal([]byte(p.command("plan", "-o", "json")), &planned))
		return same(true, slices.ContainsFunc(planned.Launch, func(l plan.Launch) bool { return l.Group == p.name && l.Paused && len(l.Pods) == 1 }))
	})
	p.eventually("the controller to have planned for the group", func() error {
		return mentions(p.kubectl("get", "nodegroup", p.name, "-o", "yaml"), `costPerHour: "0"`)
	})
	must(p.t, same(0, len(p.requests())))
	p.editGroup(`{"paused":false}`)
	p.running("web", 1)
}

func invalidGroups(p *pool) {
	const machines = `machines: [{type: m, pricePerHour: "1", allocatable: {cpu: 1, memory: 1Gi}}]`
	const rest = machines + ", provider: {simulated: {}}"
	for spec, want := range map[string]string{
		"minSize: 3, maxSize: 2, " + rest:                                       "spec.minSize",
		rest:                                                                    "spec.maxSize",
		"maxSize: 1, provider: {}, " + machines:                                 "spec.provider",
		"maxSize: 1, provider: {simulated: {}}":                                 "spec.machines",
		"maxSize: 1, scaleDown: {emptyAfter: soon}, " + rest:                    "spec.scaleDown.emptyAfter",
		"maxSize: 1, scaleDown: {budgets: [{nodes: half}]}, " + rest:            "spec.scaleDown.budgets[0].nodes",
		"maxSize: 1, taints: [{key: a, effect: Never}], " + rest:                "spec.taints[0].effect",
		"maxSize: 1, labels: {'a b': c}, " + rest:                               "spec.labels",
		"maxSize: 1, requirements: [{key: a, operator: Gt}], " + rest:           "spec.requirements[0].values",
		"maxSize: 1, deletionPolicy: delete, " + rest:                           "spec.deletionPolicy",
		"maxSize: 1, " + strings.Replace(rest, `"1"`, `"$1"`, 1):                "spec.machines[0].pricePerHour",
		"maxSize: 1, " + strings.Replace(rest, "memory: 1Gi", "memory: 1GB", 1): "spec.machines[0].allocatable.memory",
		"maxSize: 1, " + strings.Replace(rest, ", memory: 1Gi", "", 1):          "spec.machines[0].allocatable",
	} {
		_, err := p.tryApply("apiVersion: podtide.io/v1alpha1\nkind: NodeGroup\nmetadata: {name: bad}\nspec: {"+spec+"}", "--dry-run=server")
		if err := mentions(fmt.Sprint(err), want); err != nil {
			p.t.Errorf("%s: %v", spec, err)
		}
	}
}
