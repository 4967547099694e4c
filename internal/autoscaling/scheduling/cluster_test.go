package scheduling_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	. "github.com/podtide/podtide/test/scene"
)

type constraint = corev1.TopologySpreadConstraint

// nodeNames are the nodes of every test. Each has 4 CPUs, and is in the zone that its name begins with.
var nodeNames = []string{"a1", "a2", "b1"}

func newScene() *Scene {
	s := &Scene{}
	s.Group("g", Machine("m", "cpu=4 memory=16Gi pods=4 attachable-volumes-csi-ebs.csi.aws.com=1", 1), Zones("a", "b"))
	for _, name := range nodeNames {
		s.Node(name, "g", "m", name[:1])
	}
	return s
}

func compile(s *Scene) (*scheduling.Cluster, []*scheduling.Pod, []*scheduling.Node) {
	cluster, pods := scheduling.NewCluster(s.Objects, s.Pods)
	var nodes []*scheduling.Node
	for i := range s.Nodes {
		nodes = append(nodes, cluster.NewNode(&s.Nodes[i]))
		cluster.Add(nodes[i])
	}
	for _, pod := range pods {
		if at := slices.Index(nodeNames, pod.Spec.NodeName); at >= 0 {
			cluster.Bind(pod, nodes[at])
		}
	}
	return cluster, pods, nodes
}

// Each case ends by adding the pod to test. want has "ok" or the reason code for each of nodeNames.
func TestFilters(t *testing.T) {
	taint := func(effect corev1.TaintEffect, options ...PodOption) func(*Scene) {
		return func(s *Scene) {
			s.Nodes[0].Spec.Taints = []corev1.Taint{{Key: "team", Effect: effect}}
			s.App("web", 1, "", options...)
		}
	}
	beside := func(running []PodOption, options ...PodOption) func(*Scene) {
		return func(s *Scene) { s.App("db", 1, "", append(running, On("a1"))...); s.App("web", 1, "", options...) }
	}
	spread := func(key string, running string, edits ...func(*constraint)) func(*Scene) {
		return func(s *Scene) {
			for node := range strings.FieldsSeq(running) {
				s.App("web", 1, "", On(node))
			}
			s.App("web", 1, "", Spreads("app=web", key, edits...))
		}
	}
	for _, test := range []struct {
		name  string
		scene func(*Scene)
		want  string
	}{
		{"requests must fit in what is left", func(s *Scene) {
			s.App("db", 1, "cpu=2001m", On("a1"))
			s.App("db", 1, "cpu=2", On("a2"))
			s.App("web", 1, "cpu=2")
		}, "insufficient-resources ok ok"},
		{"a resource that the pod doesn't request may be overcommitted", func(s *Scene) {
			s.App("db", 1, "cpu=5", On("a1"))
			s.App("web", 1, "memory=1Gi")
		}, "ok ok ok"},
		{"a node has a limit on pods", func(s *Scene) { s.App("db", 4, "", On("a1")); s.App("web", 1, "") }, "insufficient-resources ok ok"},

		{"a NoSchedule taint", taint(corev1.TaintEffectNoSchedule), "untolerated-taint ok ok"},
		{"a NoExecute taint", taint(corev1.TaintEffectNoExecute), "untolerated-taint ok ok"},
		{"a tolerated taint", taint(corev1.TaintEffectNoSchedule, Tolerates("team")), "ok ok ok"},
		{"a PreferNoSchedule taint", taint(corev1.TaintEffectPreferNoSchedule), "ok ok ok"},
		{"a cordon", func(s *Scene) { s.Nodes[0].Spec.Unschedulable = true; s.App("web", 1, "") }, "cordoned ok ok"},

		{"a node selector", beside(nil, Selects(Zone+"=b")), "node-selector node-selector ok"},
		{"any one term of a node affinity is enough", beside(nil, Requires(Term(Zone, "In", "b"), Term(Host, "In", "a1"))), "ok node-selector ok"},
		{"a selector and an affinity must both match", beside(nil, Selects(Zone+"=a"), Requires(Term(Host, "NotIn", "a1"))), "node-selector ok node-selector"},

		{"a host port is used once", beside([]PodOption{HostPort("", 80)}, HostPort("127.0.0.1", 80)), "host-port ok ok"},
		{"unless the addresses differ", beside([]PodOption{HostPort("127.0.0.2", 80)}, HostPort("127.0.0.1", 80)), "ok ok ok"},

		{"pod affinity on the host", beside(nil, Seeks("app=db", Host)), "ok pod-affinity pod-affinity"},
		{"pod affinity in the zone", beside(nil, Seeks("app=db", Zone)), "ok ok pod-affinity"},
		{"it looks only in the pod's namespace", beside([]PodOption{In("other")}, Seeks("app=db", Zone)), "pod-affinity pod-affinity pod-affinity"},
		{"unless it has a namespace selector", beside([]PodOption{In("other")}, Seeks("app=db", Zone, func(term *corev1.PodAffinityTerm) {
			term.NamespaceSelector = &metav1.LabelSelector{}
		})), "ok ok pod-affinity"},
		{"the first of the pods that seek each other may go anywhere", beside(nil, Seeks("app=web", Zone)), "ok ok ok"},
		{"the pod's own anti-affinity", beside(nil, Avoids("app=db", Zone)), "pod-anti-affinity pod-anti-affinity ok"},
		{"a running pod's anti-affinity", beside([]PodOption{Avoids("app=web", Host)}), "pod-anti-affinity ok ok"},

		{"a spread over zones", spread(Zone, "a1"), "topology-spread topology-spread ok"},
		{"with a maxSkew of 2", spread(Zone, "a1", func(c *constraint) { c.MaxSkew = 2 }), "ok ok ok"},
		{"skew counts from the emptiest host", spread(Host, "a1 a1 a2 b1"), "topology-spread ok ok"},
		{"with too few domains it counts from zero", spread(Zone, "a1 b1", func(c *constraint) { c.MinDomains = new(int32(3)) }), "topology-spread topology-spread topology-spread"},
		{"ScheduleAnyway is no filter", spread(Zone, "a1", func(c *constraint) { c.WhenUnsatisfiable = corev1.ScheduleAnyway }), "ok ok ok"},
		{"a zone that the pod's selector excludes is no domain", func(s *Scene) {
			spread(Zone, "a1")(s)
			Selects(Zone + "=a")(s.Pods[1])
		}, "ok ok node-selector"},

		{"a bound volume's zone", func(s *Scene) { s.EBS("data", "b"); s.App("web", 1, "", Claims("data")) }, "volume-topology volume-topology ok"},
		{"a StorageClass's allowed zones", func(s *Scene) {
			s.StorageClasses, s.Claims = append(s.StorageClasses, *NewClass("fast", "a")), append(s.Claims, *NewClaim("default", "data", "fast"))
			s.App("web", 1, "", Claims("data"))
		}, "ok ok volume-topology"},
		{"a node's limit on attached volumes", func(s *Scene) {
			s.EBS("one", "a")
			s.EBS("two", "a")
			beside([]PodOption{Claims("one")}, Claims("two"))(s)
		}, "insufficient-resources ok volume-topology"},
		{"a shared volume counts once", func(s *Scene) { s.EBS("one", "a"); beside([]PodOption{Claims("one")}, Claims("one"))(s) }, "ok ok volume-topology"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScene()
			test.scene(s)
			cluster, pods, nodes := compile(s)
			var got []string
			for _, node := range nodes {
				reason := cluster.Filter(pods[len(pods)-1], node)
				if fits := cluster.Fits(pods[len(pods)-1], node); fits != (reason == nil) {
					t.Errorf("on %s, Fits is %t and Filter says %v", node.Name, fits, reason)
				}
				got = append(got, cmp.Or(reason, &scheduling.Reason{Code: "ok"}).Code)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestSpreadIsCountedRightThroughBindsAndRollbacks(t *testing.T) {
	for seed := range uint64(100) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newScene()
		s.App("web", 40, "", Spreads("app=web", Host))
		cluster, pods, nodes := compile(s)
		checkpoints := []scheduling.Checkpoint{cluster.Checkpoint()}
		for _, pod := range pods[1:] {
			switch node := nodes[random.IntN(len(nodes))]; random.IntN(8) {
			case 0:
				checkpoints = checkpoints[:1+random.IntN(len(checkpoints))]
				cluster.Rollback(checkpoints[len(checkpoints)-1])
			case 1:
				if len(node.Pods) > 0 {
					cluster.Unbind(node.Pods[0], node)
				}
			default:
				cluster.Bind(pod, node)
				checkpoints = append(checkpoints, cluster.Checkpoint())
			}
			counts := []int{len(nodes[0].Pods), len(nodes[1].Pods), len(nodes[2].Pods)}
			for i, node := range nodes {
				if fits := cluster.FitsInterPod(pods[0], node); fits != (counts[i] == slices.Min(counts)) {
					t.Fatalf("seed %d: with %s pods, another fits on %s: %t", seed, fmt.Sprint(counts), node.Name, fits)
				}
			}
		}
	}
}

func TestAPodsRequestsDoNotDependOnThePodBeforeIt(t *testing.T) {
	var pods []*corev1.Pod
	for _, requests := range []string{"cpu=1", "cpu=1000m", "cpu=2", "cpu=1 memory=1Gi"} {
		for _, option := range []PodOption{
			func(*corev1.Pod) {},
			func(pod *corev1.Pod) { pod.Spec.Containers = append(pod.Spec.Containers, Container("proxy", "cpu=1")) },
			func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{Container("init", "cpu=3")} },
			func(pod *corev1.Pod) {
				pod.Spec.InitContainers = []corev1.Container{Container("sidecar", "cpu=3")}
				pod.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			},
			func(pod *corev1.Pod) { pod.Spec.Overhead = Resources("cpu=100m") },
			func(pod *corev1.Pod) { pod.Spec.Resources = &corev1.ResourceRequirements{Requests: Resources("cpu=9")} },
		} {
			pods = append(pods, new(Pod("web", len(pods), requests, option)))
		}
	}
	for _, pod := range pods {
		_, alone := scheduling.NewCluster(scheduling.Objects{}, []*corev1.Pod{pod})
		for _, before := range pods {
			_, both := scheduling.NewCluster(scheduling.Objects{}, []*corev1.Pod{before, pod})
			if got, want := both[1].Resources.Requests, alone[0].Resources.Requests; !slices.Equal(got, want) {
				t.Errorf("%s requests %v after %s, and %v alone", pod.Name, got, before.Name, want)
			}
		}
	}
}
