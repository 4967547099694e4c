package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/scene"
)

const (
	driverZone  = "topology.ebs.csi.aws.com/zone"
	windowsNode = "windows"

	sharedByAllSeeds = `
apiVersion: v1
kind: ConfigMap
metadata: {name: region, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}
data: {REGION: north}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: windows}
handler: default
scheduling: {nodeSelector: {kubernetes.io/os: windows}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandboxed}
handler: sandboxed
overhead: {podFixed: {cpu: 10m, memory: 16Mi}}
`
)

// staticNode never fills up, so that no seed affects another.
type staticNode struct {
	name, zone, gpus string
	taints           []corev1.Taint
}

var (
	zonedNodes = []staticNode{
		{name: "a", zone: "a", gpus: "nvidia.com/gpu=999999"},
		{name: "b", zone: "b", gpus: "nvidia.com/gpu=999999"},
		{name: "c", zone: "c"},
		{name: "amd", zone: "c", gpus: "amd.com/gpu=999999", taints: []corev1.Taint{{Key: "sku", Value: "gpu", Effect: corev1.TaintEffectNoSchedule}}},
		{name: windowsNode, zone: "a", taints: []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}},
	}
	// unzonedNode has only its volume driver's zone label, as in a cluster with no cloud controller.
	unzonedNode = staticNode{name: "unzoned", zone: "d"}
)

func (s staticNode) node() *corev1.Node {
	labels := map[string]string{scene.Host: s.name, driverZone: s.zone, corev1.LabelOSStable: "linux"}
	if s.name != unzonedNode.name {
		labels[scene.Zone] = s.zone
	}
	if s.name == windowsNode {
		labels[corev1.LabelOSStable], labels[corev1.LabelWindowsBuild] = "windows", "10.0.20348"
	}
	capacity := scene.Resources("cpu=999999 memory=999Ti ephemeral-storage=999Ti pods=999999 " + s.gpus)
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.name, Labels: labels}, Status: corev1.NodeStatus{Capacity: capacity, Allocatable: capacity}}
}

// tenant is a namespace's admission rules, its existing objects, and the pods to create in it.
type tenant struct {
	podSecurity string
	limits      []corev1.LimitRangeItem
	quotas      []corev1.ResourceQuotaSpec
	// volumes holds, for each claim, a function that sets its volume's topology.
	volumes map[string]func(*corev1.PersistentVolume)
	// peers are the only pods that the spread constraints count, so the order in which the pods are scheduled doesn't matter.
	peers, pods []*corev1.Pod
}

// tenantGenerator generates the random parts of one tenant.
type tenantGenerator struct{ *rand.Rand }

func (g tenantGenerator) oneIn(n int) bool { return g.IntN(n) == 0 }

func choose[T any](g tenantGenerator, choices ...T) T { return choices[g.IntN(len(choices))] }

func randomTenant(seed int) tenant {
	const pods = 90 // Strict rules refuse most of them.
	g := tenantGenerator{rand.New(rand.NewPCG(uint64(seed), 0))}
	t := tenant{
		podSecurity: choose(g, "privileged", "privileged", "baseline", "restricted"), limits: g.limits(seed), quotas: g.quotas(),
		volumes: map[string]func(*corev1.PersistentVolume){"data": g.volume(), "logs": g.volume(), "cache": g.volume()},
	}
	// Where every node has two peers, a constraint is met only as long as no empty domain is counted.
	peerCounts := choose(g, []int{2}, []int{2}, []int{0, 1, 2, 3})
	for _, node := range []string{"a", "b", "c"} {
		for range choose(g, peerCounts...) {
			t.peers = append(t.peers, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "peer-", Labels: map[string]string{"app": "peer", v1alpha1.LabelInject: v1alpha1.ModeDisabled}},
				Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "peer", Image: "peer", SecurityContext: restrictedContext()}}},
			})
		}
	}
	for i := range pods {
		t.pods = append(t.pods, g.pod(fmt.Sprint("pod-", i)))
	}
	return t
}

// limits cycles through the container limits by seed, so that a few seeds cover them all.
func (g tenantGenerator) limits(seed int) []corev1.LimitRangeItem {
	r := scene.Resources
	forContainers := []corev1.LimitRangeItem{
		{}, {}, {},
		{Min: r("cpu=100m memory=64Mi")},
		{Min: r("cpu=100m"), Max: r("cpu=2 memory=1Gi")},
		{Max: r("cpu=40m memory=24Mi")},
		{Default: r("cpu=500m memory=256Mi"), DefaultRequest: r("cpu=10m memory=16Mi")},
		{Default: r("cpu=200m memory=128Mi"), MaxLimitRequestRatio: r("cpu=2 memory=4")},
		{Default: r("ephemeral-storage=4Gi"), Min: r("ephemeral-storage=100Mi")},
	}
	items := []corev1.LimitRangeItem{forContainers[seed%len(forContainers)]}
	items[0].Type = corev1.LimitTypeContainer
	if g.oneIn(4) {
		item := choose(g, []corev1.LimitRangeItem{{Min: r("cpu=100m")}, {Max: r("memory=512Mi")}, {Max: r("cpu=45m")}, {MaxLimitRequestRatio: r("memory=2")}}...)
		item.Type = corev1.LimitTypePod
		items = append(items, item)
	}
	return items
}

func (g tenantGenerator) quotas() []corev1.ResourceQuotaSpec {
	quota := func(hard string, scopes ...corev1.ResourceQuotaScope) []corev1.ResourceQuotaSpec {
		return []corev1.ResourceQuotaSpec{{Hard: scene.Resources(hard), Scopes: scopes}}
	}
	return choose(g, nil, nil, nil,
		quota("requests.cpu=5 requests.memory=4Gi"),
		quota("limits.cpu=10 limits.memory=6Gi"),
		quota("requests.ephemeral-storage=100Gi"),
		quota("pods=12", corev1.ResourceQuotaScopeNotBestEffort),
		quota("limits.memory=8Gi", corev1.ResourceQuotaScopeNotBestEffort),
		quota("pods=0", corev1.ResourceQuotaScopeBestEffort),
	)
}

func (g tenantGenerator) volume() func(*corev1.PersistentVolume) {
	zones := choose(g, []string{"a"}, []string{"b"}, []string{"a", "b"}, []string{"c"}, []string{unzonedNode.zone})
	key := choose(g, scene.Zone, driverZone, driverZone, "")
	return func(volume *corev1.PersistentVolume) {
		if key == "" {
			volume.Labels, volume.Spec.NodeAffinity = map[string]string{scene.Zone: zones[0]}, nil
			return
		}
		volume.Spec.NodeAffinity.Required.NodeSelectorTerms = []corev1.NodeSelectorTerm{scene.Term(key, corev1.NodeSelectorOpIn, zones...)}
	}
}

func (g tenantGenerator) pod(name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if !g.oneIn(4) {
		pod.Annotations = map[string]string{v1alpha1.AnnotationWaitFor: "tcp://db:5432"}
	}
	g.addContainers(&pod.Spec)
	if g.oneIn(8) {
		pod.Spec.Resources = new(g.resources())
		delete(pod.Spec.Resources.Requests, corev1.ResourceEphemeralStorage)
		delete(pod.Spec.Resources.Limits, corev1.ResourceEphemeralStorage)
	}
	if g.oneIn(6) {
		g.requireWindows(pod)
	} else {
		g.addPlacement(pod)
	}
	return pod
}

func (g tenantGenerator) addContainers(spec *corev1.PodSpec) {
	restricted := !g.oneIn(10)
	container := func(name string) corev1.Container {
		container := corev1.Container{Name: name, Image: "app", Resources: g.resources()}
		if restricted {
			container.SecurityContext = restrictedContext()
		}
		return container
	}
	for i := range choose(g, 1, 1, 1, 2) {
		spec.Containers = append(spec.Containers, container(fmt.Sprint("app-", i)))
	}
	for i := range choose(g, 0, 0, 0, 1, 2) {
		spec.InitContainers = append(spec.InitContainers, container(fmt.Sprint("init-", i)))
		spec.InitContainers[i].RestartPolicy = choose(g, nil, new(corev1.ContainerRestartPolicyAlways))
	}
}

func (g tenantGenerator) resources() corev1.ResourceRequirements {
	amounts := choose(g, [][2]string{
		{"", ""},
		{"", ""},
		{"cpu=10m memory=16Mi", ""},
		{"cpu=200m memory=128Mi", ""},
		{"cpu=150m", "memory=128Mi"},
		{"cpu=0 memory=0", "cpu=200m memory=128Mi"},
		{"cpu=20m memory=16Mi", "cpu=40m memory=24Mi"},
		{"cpu=100m memory=64Mi", "cpu=200m memory=256Mi"},
		{"", "cpu=30m memory=20Mi"},
		{"", "cpu=1 memory=256Mi"},
		{"", "cpu=100m memory=128Mi ephemeral-storage=200Mi"},
	}...)
	return corev1.ResourceRequirements{Requests: scene.Resources(amounts[0]), Limits: scene.Resources(amounts[1])}
}

func restrictedContext() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

func (g tenantGenerator) requireWindows(pod *corev1.Pod) {
	scene.Tolerates("reserved")(pod)
	choose(g,
		scene.Selects(corev1.LabelOSStable+"=windows"),
		scene.Selects(corev1.LabelWindowsBuild+"=10.0.20348"),
		scene.Requires(scene.Term(corev1.LabelOSStable, corev1.NodeSelectorOpIn, "windows")),
		scene.Requires(scene.Term(corev1.LabelOSStable, corev1.NodeSelectorOpNotIn, "linux")),
		func(pod *corev1.Pod) { pod.Spec.RuntimeClassName = new("windows") },
		func(pod *corev1.Pod) {
			pod.Spec.NodeName, pod.Spec.HostNetwork = windowsNode, true
			pod.Spec.InitContainers, pod.Spec.Containers = nil, pod.Spec.Containers[:1]
			pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}}
		},
	)(pod)
}

func (g tenantGenerator) addPlacement(pod *corev1.Pod) {
	for _, claim := range choose(g, nil, nil, nil, []string{"data"}, []string{"logs"}, []string{"cache"}, []string{"data", "logs"}) {
		scene.Claims(claim)(pod)
	}
	if g.oneIn(3) {
		maps.Copy(pod.Spec.Containers[0].Resources.Limits, scene.Resources(choose(g, "nvidia.com/gpu=1", "nvidia.com/gpu=1", "amd.com/gpu=1")))
	}
	if !g.oneIn(3) {
		honor, ignore := new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)
		inclusion := []*corev1.NodeInclusionPolicy{nil, honor, honor, ignore}
		scene.Spreads("app=peer", choose(g, scene.Zone, scene.Host), func(c *corev1.TopologySpreadConstraint) {
			c.NodeAffinityPolicy, c.NodeTaintsPolicy = choose(g, inclusion...), choose(g, inclusion...)
			if c.MinDomains = choose(g, nil, new(int32(2)), new(int32(3))); c.MinDomains == nil && g.oneIn(3) {
				c.WhenUnsatisfiable = corev1.ScheduleAnyway
			}
		})(pod)
	}
	switch g.IntN(12) {
	case 0:
		pod.Spec.NodeName = "b"
	case 1:
		scene.Selects(corev1.LabelOSStable + "=linux")(pod)
	case 2:
		scene.Requires(scene.Term(scene.Zone, corev1.NodeSelectorOpNotIn, "c"))(pod)
	case 3:
		scene.Requires(scene.Term(scene.Zone, corev1.NodeSelectorOpIn, "a"), scene.Term(scene.Host, corev1.NodeSelectorOpIn, "b", unzonedNode.name))(pod)
	case 4:
		pod.Spec.RuntimeClassName = new("sandboxed")
	}
}
