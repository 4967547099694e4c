package planner_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/podtide/podtide/test/scene"
)

func TestNodeAffinityAndTaints(t *testing.T) {
	wanting := func(options ...PodOption) func(*Scene) {
		return func(s *Scene) {
			s.Group("old", small, NodeLabels("generation=3"))
			s.Group("new", large, NodeLabels("generation=7 disk=ssd"))
			s.Group("team", Machine("cheap", "cpu=4 memory=16Gi", 0.1), Tainted("team"))
			s.App("web", 1, "cpu=1", options...)
		}
	}
	runCases(t, []testCase{
		{"In", wanting(Requires(Term("generation", "In", "7", "8"))), launches("new large: 1")},
		{"NotIn", wanting(Requires(Term("generation", "NotIn", "3"))), launches("new large: 1")},
		{"Exists", wanting(Requires(Term("disk", "Exists"))), launches("new large: 1")},
		{"DoesNotExist", wanting(Requires(Term("generation", "DoesNotExist"))), leavesPending("web-0: node-selector")},
		{"Gt", wanting(Requires(Term("generation", "Gt", "3"))), launches("new large: 1")},
		{"Lt", wanting(Requires(Term("generation", "Lt", "3"))), leavesPending("web-0: node-selector")},
		{"terms are alternatives", wanting(Requires(Term("disk", "In", "tape"), Term("generation", "Lt", "4"))), launches("old small: 1")},
		{"a host name is no new node's", wanting(Selects(Host + "=n9")), leavesPending("web-0: node-selector")},
		{"the well-known labels are there", wanting(Selects("kubernetes.io/os=linux kubernetes.io/arch=amd64 podtide.io/capacity-type=on-demand")), launches("old small: 1")},
		{"a toleration opens a group", wanting(Tolerates("team")), launches("team cheap: 1")},
	}, provision)
}

func TestHostPorts(t *testing.T) {
	two := func(first, second PodOption) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small)
			s.App("x", 1, "cpu=1", first)
			s.App("y", 1, "cpu=1", second)
		}
	}
	apart, together := launches("g small: 1", "g small: 1"), launches("g small: 2")
	runCases(t, []testCase{
		{"the same port", two(HostPort("", 8080), HostPort("", 8080)), apart},
		{"two ports", two(HostPort("", 8080), HostPort("", 8081)), together},
		{"two addresses", two(HostPort("127.0.0.1", 80), HostPort("127.0.0.2", 80)), together},
		{"an address and the wildcard", two(HostPort("127.0.0.1", 80), HostPort("0.0.0.0", 80)), apart},
		{"two protocols", two(HostPort("", 53), func(p *corev1.Pod) {
			HostPort("", 53)(p)
			p.Spec.Containers[0].Ports[0].Protocol = corev1.ProtocolUDP
		}), together},
	}, provision)
}

// fullNode adds a node in a zone, with one pod of the app that fills it.
func fullNode(s *Scene, zone, app string, options ...PodOption) {
	s.Node("n-"+zone, "g", "small", zone)
	s.App(app, 1, "cpu=4", append(options, On("n-"+zone))...)
}

func TestPodAffinity(t *testing.T) {
	inTeam := func(term *corev1.PodAffinityTerm) { term.NamespaceSelector = Selector("team=x") }
	runCases(t, []testCase{
		{"replicas that avoid each other get a node each", func(s *Scene) {
			s.Group("g", small)
			s.App("web", 3, "cpu=10m", Avoids("app=web", Host))
		}, launches("g small: 1", "g small: 1", "g small: 1")},
		{"other pods fill those nodes", func(s *Scene) {
			s.Group("g", small, large)
			s.App("web", 2, "cpu=1", Avoids("app=web", Host))
			s.App("job", 2, "cpu=3")
		}, launches("g small: 2", "g small: 2")},
		{"more replicas than zones", func(s *Scene) {
			s.Group("g", small, Zones("a", "b"))
			s.App("web", 3, "cpu=1", Avoids("app=web", Zone))
		}, outcome{launch: []string{"g small a: 1", "g small b: 1"}, unschedulable: []string{"web-2: pod-anti-affinity"}}},
		{"a running pod's anti-affinity keeps a pod from its zone", func(s *Scene) {
			s.Group("g", small, Zones("a", "b"))
			fullNode(s, "a", "db", Avoids("app=web", Zone))
			s.Node("empty", "g", "small", "a")
			s.App("web", 1, "cpu=1")
		}, launches("g small b: 1")},
		{"a term looks only in the pod's own namespace", func(s *Scene) {
			s.Group("g", small, Zones("a"))
			fullNode(s, "a", "db", In("other"))
			s.App("web", 1, "cpu=1", Avoids("app=db", Zone))
		}, launches("g small a: 1")},
		{"unless it selects namespaces", func(s *Scene) {
			s.Group("g", small, abc)
			s.Namespaces = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: map[string]string{"team": "x"}}}}
			fullNode(s, "a", "db")
			fullNode(s, "c", "db", In("other"))
			s.App("web", 1, "cpu=1", Seeks("app=db", Zone, inTeam))
		}, launches("g small c: 1")},
		{"matchLabelKeys leaves other revisions alone", func(s *Scene) {
			s.Group("g", small, Zones("a"))
			fullNode(s, "a", "web", Labelled("revision=1"))
			s.App("web", 1, "cpu=1", Labelled("revision=2"), Avoids("app=web", Zone, func(term *corev1.PodAffinityTerm) { term.MatchLabelKeys = []string{"revision"} }))
		}, launches("g small a: 1")},
		{"a pod follows one that is pending too", func(s *Scene) {
			s.Group("g", small, abc)
			s.App("client", 1, "cpu=4", Seeks("app=db", Zone))
			s.App("db", 1, "cpu=1", Selects(Zone+"=c"))
		}, launches("g small c: 1", "g small c: 1")},
		{"a pod that must share a node makes it larger", func(s *Scene) {
			s.Group("g", small, large)
			s.App("cache", 1, "cpu=3", Seeks("app=db", Host))
			s.App("db", 1, "cpu=3")
		}, launches("g large: 2")},
		{"pods that others must sit beside are not packed together", func(s *Scene) {
			s.Group("g", small)
			s.App("cache", 3, "cpu=1")
			s.App("web", 3, "cpu=2", Seeks("app=cache", Host))
		}, launches("g small: 2", "g small: 2", "g small: 2")},
		{"a pod goes to the zone that a pod with an affinity to it needs", func(s *Scene) {
			s.Group("g", small, abc)
			s.App("db", 1, "cpu=4")
			s.App("client", 1, "cpu=1", Seeks("app=db", Zone), Selects(Zone+"=b"))
		}, launches("g small b: 1", "g small b: 1")},
		{"a new node does not help a pod whose affinity is to a full node", func(s *Scene) {
			s.Group("g", small, abc)
			fullNode(s, "a", "db")
			s.App("cache", 1, "cpu=1", Seeks("app=db", Host))
		}, leavesPending("cache-0: pod-affinity")},
		{"the first replica with an affinity to its own kind goes anywhere, and the rest follow", func(s *Scene) {
			s.Group("g", small, abc)
			s.App("ring", 2, "cpu=4", Seeks("app=ring", Zone))
		}, launches("g small a: 1", "g small a: 1")},
		{"only a pod that matches every term counts", func(s *Scene) {
			s.Group("g", small, Zones("a"))
			fullNode(s, "a", "db")
			s.App("cache", 1, "", On("n-a"))
			s.App("web", 1, "cpu=1", Seeks("app=db", Zone), Seeks("app=cache", Zone))
		}, leavesPending("web-0: pod-affinity")},
	}, provision)
}

func TestTopologySpread(t *testing.T) {
	type constraint = corev1.TopologySpreadConstraint
	// Zone a runs one replica and b none. The group can launch only in a.
	lopsided := func(options ...PodOption) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, Zones("a"))
			s.Group("other", small, Zones("b"), Tainted("other"), Size(0, 1))
			fullNode(s, "a", "web", Labelled("revision=1"))
			s.Node("n-b", "other", "small", "b")
			s.App("web", 1, "cpu=1", options...)
		}
	}
	unschedulable, launched := leavesPending("web-1: topology-spread"), launches("g small a: 1")
	runCases(t, []testCase{
		{"six replicas over three zones at zero", func(s *Scene) {
			s.Group("g", small, abc)
			s.App("web", 6, "cpu=100m", Spreads("app=web", Zone))
		}, launches("g small a: 2", "g small b: 2", "g small c: 2")},
		{"also when a machine is launched for minSize first", func(s *Scene) {
			s.Group("g", small, abc, Size(1, 5))
			s.App("web", 3, "cpu=100m", Spreads("app=web", Zone))
		}, launches("g small a: 1", "g small b: 1", "g small c: 1")},
		{"over hosts, one node is enough if it is the only one", func(s *Scene) {
			s.Group("g", small)
			s.App("web", 12, "cpu=100m", Spreads("app=web", Host))
		}, launches("g small: 12")},
		{"larger pods are spread evenly over as few as will hold them", func(s *Scene) {
			s.Group("g", small)
			s.App("web", 9, "cpu=1", Spreads("app=web", Host))
		}, launches("g small: 3", "g small: 3", "g small: 3")},
		{"a full node with none of the pods limits each new one to maxSkew", func(s *Scene) {
			s.Group("g", small)
			s.Node("n0", "g", "small", "")
			s.App("other", 1, "cpu=4", On("n0"))
			s.App("web", 4, "cpu=100m", Spreads("app=web", Host, func(c *constraint) { c.MaxSkew = 2 }))
		}, launches("g small: 2", "g small: 2")},
		{"minDomains asks for more hosts", func(s *Scene) {
			s.Group("g", small)
			s.App("web", 6, "cpu=100m", Spreads("app=web", Host, func(c *constraint) { c.MinDomains = new(int32(3)) }))
		}, launches("g small: 2", "g small: 2", "g small: 2")},
		{"over hosts and zones, each zone gets one node", func(s *Scene) {
			s.Group("g", small, abc)
			s.App("web", 12, "cpu=100m", Spreads("app=web", Host), Spreads("app=web", Zone))
		}, launches("g small a: 4", "g small b: 4", "g small c: 4")},
		{"ScheduleAnyway causes no extra launch", func(s *Scene) {
			s.Group("g", small, abc)
			s.App("web", 3, "cpu=1", Spreads("app=web", Zone, func(c *constraint) { c.WhenUnsatisfiable = corev1.ScheduleAnyway }))
		}, launches("g small a: 3")},
		{"a zone where no node can be launched for the pod is ignored, as by the scheduler", func(s *Scene) {
			s.Group("g", small, Zones("a"))
			s.Group("other", small, Zones("b"), Tainted("other"))
			s.App("web", 3, "cpu=1", Spreads("app=web", Zone))
		}, launches("g small a: 3")},
		{"minDomains above the zones on offer", func(s *Scene) {
			s.Group("g", small, Zones("a", "b"))
			s.App("web", 3, "cpu=1", Spreads("app=web", Zone, func(c *constraint) { c.MinDomains = new(int32(3)) }))
		}, outcome{launch: []string{"g small a: 1", "g small b: 1"}, unschedulable: []string{"web-2: topology-spread"}}},
		{"a group with no zones lacks the key", func(s *Scene) {
			s.Group("g", small)
			s.App("web", 1, "cpu=1", Spreads("app=web", Zone))
		}, leavesPending("web-0: topology-spread")},
		{"a tainted node's zone counts", lopsided(Spreads("app=web", Zone)), unschedulable},
		{"unless taints are honoured", lopsided(Spreads("app=web", Zone, func(c *constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) })), launched},
		{"a zone that the pod does not select does not count", lopsided(Selects(Zone+"=a"), Spreads("app=web", Zone)), launched},
		{"unless affinity is ignored", lopsided(Selects(Zone+"=a"), Spreads("app=web", Zone, func(c *constraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) })), unschedulable},
		{"matchLabelKeys leaves other revisions out", lopsided(Labelled("revision=2"), Spreads("app=web", Zone, func(c *constraint) { c.MatchLabelKeys = []string{"revision"} })), launched},
	}, provision)
}

func TestVolumes(t *testing.T) {
	bound := func(edit func(*corev1.PersistentVolumeClaim, *corev1.PersistentVolume)) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, abc)
			edit(s.EBS("data", "b"))
			s.App("db", 1, "cpu=1", Claims("data"))
		}
	}
	unbound := func(class *storagev1.StorageClass, edit func(*Scene)) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, abc)
			s.StorageClasses = []storagev1.StorageClass{*class}
			s.Claims = append(s.Claims, *NewClaim("default", "data", class.Name))
			s.App("db", 1, "cpu=1", Claims("data"))
			edit(s)
		}
	}
	type claim = corev1.PersistentVolumeClaim
	type volume = corev1.PersistentVolume
	local := func(s *Scene) { s.StorageClasses[0].Provisioner = "kubernetes.io/no-provisioner" }
	free := func(names ...string) func(*Scene) {
		return func(s *Scene) {
			local(s)
			for _, name := range names {
				_, v := NewEBS("default", name, "c")
				v.Spec.StorageClassName, v.Spec.ClaimRef, v.Status.Phase = "local", nil, corev1.VolumeAvailable
				s.Volumes = append(s.Volumes, *v)
			}
		}
	}
	secondClaim := func(s *Scene) {
		s.Claims = append(s.Claims, *NewClaim("default", "log", "local"))
		s.App("log", 1, "cpu=1", Claims("log"))
	}
	runCases(t, []testCase{
		{"a zone in the CSI driver's key", bound(func(*claim, *volume) {}), launches("g small b: 1")},
		{"a zone in an old label", bound(func(_ *claim, v *volume) {
			v.Spec.NodeAffinity, v.Labels = nil, map[string]string{corev1.LabelFailureDomainBetaZone: "c"}
		}), launches("g small c: 1")},
		{"a zone in an EBS id", bound(func(_ *claim, v *volume) {
			v.Spec.NodeAffinity, v.Spec.CSI, v.Spec.AWSElasticBlockStore = nil, nil, &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "aws://c/vol-0a1b"}
		}), launches("g small c: 1")},
		{"an Azure disk outside any zone needs a node outside any zone", func(s *Scene) {
			bound(func(_ *claim, v *volume) {
				v.Spec.NodeAffinity.Required.NodeSelectorTerms[0] = Term("topology.disk.csi.azure.com/zone", "In", "")
			})(s)
			s.Group("regional", large)
		}, launches("regional large: 1")},
		{"a volume that is gone", bound(func(c *claim, _ *volume) { c.Spec.VolumeName = "gone" }), leavesPending("db-0: volume-missing")},
		{"a ReadWriteOncePod claim serves one pod", func(s *Scene) {
			bound(func(c *claim, _ *volume) {
				c.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
			})(s)
			s.App("db", 1, "cpu=1", Claims("data"))
		}, outcome{launch: []string{"g small b: 1"}, unschedulable: []string{"db-1: volume-in-use"}}},
		{"a class that waits for a node, in some zones", unbound(NewClass("ebs", "c"), func(*Scene) {}), launches("g small c: 1")},
		{"a class that does not wait", unbound(NewClass("ebs"), func(s *Scene) { s.StorageClasses[0].VolumeBindingMode = nil }), leavesPending("db-0: claim-unbound")},
		{"a claim that is being provisioned for another node", unbound(NewClass("ebs"), func(s *Scene) {
			s.Claims[0].Annotations = map[string]string{"volume.kubernetes.io/selected-node": "n9"}
		}), leavesPending("db-0: volume-topology")},
		{"a class with no provisioner, with none left", unbound(NewClass("local"), local), leavesPending("db-0: claim-unbound")},
		{"the same, with one in a zone", unbound(NewClass("local"), free("a")), launches("g small c: 1")},
		{"one free volume serves one claim", unbound(NewClass("local"), func(s *Scene) {
			free("a")(s)
			secondClaim(s)
		}), outcome{launch: []string{"g small c: 1"}, unschedulable: []string{"log-0: volume-in-use"}}},
		{"two serve two", unbound(NewClass("local"), func(s *Scene) {
			free("a", "b")(s)
			secondClaim(s)
		}), launches("g small c: 2")},
		{"one serves all the pods of its claim", unbound(NewClass("local"), func(s *Scene) {
			free("a")(s)
			s.App("db", 1, "cpu=1", Claims("data"))
		}), launches("g small c: 2")},
		{"it goes to the pod that can run", unbound(NewClass("local"), func(s *Scene) {
			free("a")(s)
			secondClaim(s)
			s.Pods[0].Spec.NodeSelector = map[string]string{"no": "node"}
		}), outcome{launch: []string{"g small c: 1"}, unschedulable: []string{"db-0: node-selector"}}},
		{"a driver that reports its free space", unbound(NewClass("ebs"), func(s *Scene) {
			s.CSIDrivers = []storagev1.CSIDriver{{ObjectMeta: metav1.ObjectMeta{Name: "ebs.csi.aws.com"}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}}}
		}), leavesPending("db-0: not-modelled")},
	}, provision)
}

func TestAPodIsTiedOnlyToTheTopologyKeysThatConcernIt(t *testing.T) {
	s := &Scene{}
	s.Group("g", small, abc, NodeLabels("pool=g"))
	s.App("other", 1, "cpu=4", Spreads("app=other", Zone))
	s.App("db", 1, "cpu=2", Selects(Zone+"=b"))
	s.App("web", 1, "cpu=2", Spreads("app=web", "pool"))
	if p := provision(s); len(p.Launch) != 2 {
		t.Errorf("launches %+v, want web beside db", p.Launch)
	}
}
