package e2e

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

// trialLabel is on a trial's groups and nodes, and its pods select it.
const trialLabel = "trial"

// trial is one seeded random cluster. How many of each app's pods can run never depends on the order in which
// the scheduler takes them, since that order is the one thing that no plan can know.
type trial struct {
	*pool
	random   *rand.Rand
	groups   []*v1alpha1.NodeGroup
	replicas map[string]int
	// followable are the apps that every node of some group can run, and that others may therefore seek.
	followable []string
	scheduler  string
}

func newTrial(p *pool, seed int) *trial {
	tr := &trial{
		pool: p, random: rand.New(rand.NewPCG(uint64(seed), 0)), replicas: map[string]int{},
		scheduler: []string{sandbox.PackingScheduler, corev1.DefaultSchedulerName}[seed%2],
	}
	tr.addGroup("general", scene.NodeLabels("generation=3"), tr.machine("s", 2, ""), tr.machine("m", 4, ""), tr.machine("l", 8, "hugepages-2Mi=1Gi"))
	if tr.oneIn(2) {
		tr.addGroup("fast", scene.NodeLabels("generation=7 disk=ssd"), tr.machine("f", 4, "ephemeral-storage=20Gi"))
	}
	if tr.oneIn(2) {
		tr.addGroup("gpu", scene.Tainted("sku"), tr.machine("g", 8, "nvidia.com/gpu=2"))
	}
	if tr.oneIn(2) {
		// With a higher priority and the same scheduler, its pod always gets its room and its port, whichever reaches a new node first.
		tr.create(scene.NewDaemonSet(tr.name, "agent", "cpu=200m memory=128Mi", tr.selectsTrial(), scene.Tolerates("sku"), scene.HostPort("", 9100),
			func(pod *corev1.Pod) {
				pod.Spec.PriorityClassName, pod.Spec.SchedulerName = "system-node-critical", tr.scheduler
			}))
	}
	for i := range 3 + tr.random.IntN(5) {
		tr.addApp(fmt.Sprint("app", i))
	}
	return tr
}

func (tr *trial) oneIn(n int) bool { return tr.random.IntN(n) == 0 }

func pick[T any](tr *trial, choices ...T) T { return choices[tr.random.IntN(len(choices))] }

func (tr *trial) selectsTrial() scene.PodOption { return scene.Selects(trialLabel + "=" + tr.name) }

// poolKey is a topology key that only this trial's nodes have, so that a rule which looks at all nodes sees no other trial's.
func (tr *trial) poolKey() string { return tr.name + "/pool" }

func (tr *trial) machine(name string, cpus int, extra string) scene.GroupOption {
	allocatable := fmt.Sprintf("cpu=%d memory=%dGi pods=%d attachable-volumes-csi-ebs.csi.aws.com=2 %s", cpus, cpus*pick(tr, 2, 4), pick(tr, 6, 12, 110), extra)
	return scene.Machine(name, allocatable, float64(cpus)*(0.8+0.4*tr.random.Float64()))
}

func (tr *trial) addGroup(name string, options ...scene.GroupOption) {
	zones := []v1alpha1.LabelValue{"a", "b", "c"}[:2+tr.random.IntN(2)]
	if len(tr.groups) > 0 {
		zones = tr.groups[0].Spec.Zones
	}
	labels := scene.NodeLabels(fmt.Sprintf("%s=%s %s=%s", trialLabel, tr.name, tr.poolKey(), name))
	group := scene.NewGroup(tr.name+"-"+name, append(options, labels, scene.Zones(zones...))...)
	group.Labels = map[string]string{trialLabel: tr.name}
	group.Spec.Paused, group.Spec.DeletionPolicy, group.Spec.Provider.Simulated.BootTime = true, v1alpha1.DeletionPolicyDelete, scene.Duration("1s")
	group.Spec.ScaleDown.EmptyAfter, group.Spec.ScaleDown.UnderusedAfter = scene.Duration("1h"), scene.Duration("1h")
	tr.create(group)
	tr.groups = append(tr.groups, group)
}

func (tr *trial) addApp(app string) {
	type constraint = corev1.TopologySpreadConstraint
	replicas, own := 1+tr.random.IntN(6), "app="+app
	requests := fmt.Sprintf("cpu=%dm memory=%dMi", pick(tr, 100, 250, 500, 1000, 1700, 3000), pick(tr, 128, 512, 1024, 3000))
	var options []scene.PodOption
	add := func(more ...scene.PodOption) { options = append(options, more...) }
	switch tr.random.IntN(17) {
	case 0:
		add(scene.Avoids(own, pick(tr, scene.Host, scene.Zone)))
	case 1:
		add(scene.Spreads(own, pick(tr, scene.Host, scene.Zone), func(c *constraint) { c.MaxSkew = pick[int32](tr, 1, 2) }))
	case 2:
		add(scene.Spreads(own, scene.Zone, func(c *constraint) {
			c.MinDomains, c.MatchLabelKeys = new(pick[int32](tr, 2, 3, 4)), []string{"revision"}
		}), scene.Labelled("revision=1"))
	case 3:
		add(scene.Spreads(own, tr.poolKey(), func(c *constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }))
		requests = "cpu=250m"
	case 4:
		add(scene.Spreads(own, scene.Zone), scene.Avoids(own, scene.Host))
	case 5:
		add(scene.HostPort(pick(tr, "", "127.0.0.1"), pick[int32](tr, 8080, 8081, 9100)))
	case 6:
		add(scene.Requires(pick(tr, scene.Term("generation", "Gt", "5"), scene.Term("generation", "Lt", "5"), scene.Term("disk", "Exists"),
			scene.Term("disk", "DoesNotExist"), scene.Term(scene.Zone, "NotIn", "a", "b"), scene.Term(corev1.LabelInstanceTypeStable, "In", "s", "g"))))
	case 7:
		requests += pick(tr, " nvidia.com/gpu=1", " nvidia.com/gpu=2", " nvidia.com/gpu=4")
		add(scene.Tolerates(pick(tr, "sku", "sku", "other")))
	case 8:
		requests += pick(tr, " hugepages-2Mi=512Mi", " ephemeral-storage=8Gi")
	case 9:
		replicas = 1
		for i := range 1 + tr.random.IntN(3) {
			claim := fmt.Sprint(app, "-", i)
			tr.ebs(claim, pick(tr, "b", "b", "b", "c"))
			add(scene.Claims(claim))
		}
	case 10:
		container := scene.Container("init", pick(tr, "cpu=1", "cpu=3", "cpu=6"))
		container.RestartPolicy = pick(tr, nil, new(corev1.ContainerRestartPolicyAlways))
		add(func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{container} })
	case 11:
		podLevel := scene.Resources(pick(tr, "cpu=3500m", "cpu=9"))
		add(func(pod *corev1.Pod) { pod.Spec.Resources = &corev1.ResourceRequirements{Requests: podLevel} })
	case 12:
		add(scene.Seeks(pick(tr, append([]string{own, "app=absent"}, tr.followable...)...), scene.Zone))
	case 13:
		add(scene.Avoids(pick(tr, append([]string{own}, tr.followable...)...), scene.Host, func(term *corev1.PodAffinityTerm) {
			term.NamespaceSelector = scene.Selector(corev1.LabelMetadataName + "=" + tr.name)
		}))
	default:
		tr.followable = append(tr.followable, own)
	}
	tr.addReplicas(app, replicas, requests, options...)
}

func (tr *trial) addReplicas(app string, replicas int, requests string, options ...scene.PodOption) {
	options = append(options, tr.selectsTrial(), func(pod *corev1.Pod) { pod.Spec.SchedulerName = tr.scheduler })
	tr.replicas[app] = replicas
	tr.create(&appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: tr.name, Name: app},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(replicas)), Selector: scene.Selector("app=" + app), Template: scene.Template(app, requests, options...)},
	})
}
