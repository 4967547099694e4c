package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/scene"
)

func TestPlansUseObservedNodesAndPods(t *testing.T) {
	t.Parallel()
	inPools(t, freshCluster(t), map[string]func(*pool){
		"a group at zero remembers its nodes' labels and per-node pods":             remembersAtZero,
		"a resized pod on an expired node gets a machine for its original requests": resizedPodOnExpiredNode,
	})
}

func remembersAtZero(p *pool) {
	p.group(smallMachine, largeMachine, scene.Size(1, 5), withSimulated(func(provider *v1alpha1.SimulatedProvider) {
		provider.LateLabels = map[string]v1alpha1.LabelValue{"topology.example.com/hall": "north"}
	}))
	node := p.hasNodes("small")[0]
	agent := scene.Pod("agent", 0, "cpu=500m", scene.In(p.name), scene.OwnedBy(""), scene.On(node.Name), scene.HostPort("", 9100))
	agent.UID, agent.Annotations = "", map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
	p.create(&agent)
	p.waitForField("", "nodegroup/"+p.name, "{.status.learned[0].nodePods.requests.cpu} {.status.learned[0].zones[0].labels.*}", "500m north")
	p.editGroup(`{"minSize":0,"scaleDown":{"emptyAfter":"1s"}}`)
	p.hasNodes()

	p.editGroup(`{"scaleDown":{"emptyAfter":"1h"}}`)
	p.deploy("web", 1, "cpu=4", scene.Selects("topology.example.com/hall=north"))
	p.running("web", 1)
	p.hasNodes("large")
}

func resizedPodOnExpiredNode(p *pool) {
	p.group(smallMachine, largeMachine)
	p.deploy("web", 1, "cpu=6", scene.Mounts("scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	pod := p.running("web", 1)[0]
	// The API server resizes only a pod whose kubelet reports its resources, which the simulated one does not.
	pod.Status.ContainerStatuses[0].Resources = &pod.Spec.Containers[0].Resources
	must(p.t, p.Status().Update(p.t.Context(), &pod))
	resize := client.RawPatch(types.StrategicMergePatchType, []byte(`{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1"}}}]}}`))
	must(p.t, p.SubResource("resize").Patch(p.t.Context(), &pod, resize))
	p.editGroup(`{"scaleDown":{"maxAge":"1s"}}`)
	p.waitForStatus("set scaleDown.maxAgeGracePeriod to evict it")

	p.editGroup(`{"scaleDown":{"maxAgeGracePeriod":"0"}}`)
	p.eventually("the pod's node to be replaced", func() error {
		return same(false, slices.ContainsFunc(p.nodes(), func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName }))
	})
	p.editGroup(`{"scaleDown":{"maxAge":null,"maxAgeGracePeriod":null}}`)
	p.running("web", 1)
	if at := slices.IndexFunc(p.requests(), func(r v1alpha1.NodeRequest) bool { return r.Spec.Machine != "large" }); at >= 0 {
		p.t.Errorf("a machine was launched for the pod's reduced requests: %+v", p.requests()[at].Spec)
	}
}
