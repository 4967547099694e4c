package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

var (
	smallMachine = scene.Machine("small", "cpu=4 memory=16Gi", 1)
	largeMachine = scene.Machine("large", "cpu=8 memory=32Gi", 1.8)
)

// pool is one scenario's NodeGroup and namespace, in a sandbox that other scenarios use at the same time.
// Its pods select its nodes, so the scenarios do not affect each other.
type pool struct {
	*cluster
	name string
}

// inPools runs the scenarios concurrently in one sandbox.
func inPools(t *testing.T, c *cluster, scenarios map[string]func(*pool)) {
	var running sync.WaitGroup
	for name, scenario := range scenarios {
		// t.Parallel would run only as many at once as there are cores, although they mostly wait.
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(c.in(t).newPool()) }) })
	}
	running.Wait()
}

func (c *cluster) newPool() *pool { return &pool{cluster: c, name: c.namespace(nil)} }

func (p *pool) create(objects ...client.Object) {
	p.t.Helper()
	for _, object := range objects {
		must(p.t, p.Create(p.t.Context(), object))
	}
}

// group creates the pool's NodeGroup. Its nodes are not removed unless a scenario changes scaleDown.
func (p *pool) group(options ...scene.GroupOption) {
	p.t.Helper()
	group := scene.NewGroup(p.name, options...)
	group.Spec.ScaleDown.EmptyAfter, group.Spec.ScaleDown.UnderusedAfter = scene.Duration("1h"), scene.Duration("1h")
	p.create(group)
}

func withSimulated(change func(*v1alpha1.SimulatedProvider)) scene.GroupOption {
	return func(spec *v1alpha1.NodeGroupSpec) { change(spec.Provider.Simulated) }
}

// ebs creates a claim that is bound from the start. Left to the controller manager, that can take a 15-second resync.
func (p *pool) ebs(name, zone string) {
	p.t.Helper()
	claim, volume := scene.NewEBS(p.name, name, zone)
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	p.create(volume, claim)
}

func (p *pool) patch(object client.Object, patch string) {
	p.t.Helper()
	must(p.t, p.Patch(p.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (p *pool) editGroup(spec string) {
	p.t.Helper()
	p.patch(scene.NewGroup(p.name), `{"spec":`+spec+`}`)
}

func (p *pool) onPoolNodes() scene.PodOption {
	return scene.Selects(v1alpha1.LabelNodeGroup + "=" + p.name)
}

func (p *pool) deployment(app string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: app}}
}

func (p *pool) deploy(app string, replicas int32, requests string, options ...scene.PodOption) {
	p.t.Helper()
	deployment := p.deployment(app)
	deployment.Spec = appsv1.DeploymentSpec{Replicas: &replicas, Selector: scene.Selector("app=" + app), Template: scene.Template(app, requests, append(options, p.onPoolNodes())...)}
	p.create(deployment)
}

func (p *pool) scale(app string, replicas int) {
	p.t.Helper()
	p.patch(p.deployment(app), fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// pdb creates a PodDisruptionBudget, and returns it once the controller manager has computed its status.
func (p *pool) pdb(app string, minAvailable int32) *policyv1.PodDisruptionBudget {
	p.t.Helper()
	pdb := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: scene.Selector("app=" + app), MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
	p.create(pdb)
	p.eventually("the PodDisruptionBudget's status", func() error {
		must(p.t, p.Get(p.t.Context(), client.ObjectKeyFromObject(pdb), pdb))
		return same(int64(1), pdb.Status.ObservedGeneration)
	})
	return pdb
}

func (p *pool) pods(app string) []corev1.Pod {
	p.t.Helper()
	var pods corev1.PodList
	must(p.t, p.List(p.t.Context(), &pods, client.InNamespace(p.name), client.MatchingLabels{"app": app}))
	return pods.Items
}

// running waits until the app has exactly that many running pods, and returns them.
func (p *pool) running(app string, replicas int) (pods []corev1.Pod) {
	p.t.Helper()
	p.eventually(fmt.Sprintf("%d running pods of %s", replicas, app), func() error {
		pods = slices.DeleteFunc(p.pods(app), func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
		})
		return same(replicas, len(pods))
	})
	return pods
}

func (p *pool) nodes() []corev1.Node {
	p.t.Helper()
	var nodes corev1.NodeList
	must(p.t, p.List(p.t.Context(), &nodes, client.MatchingLabels{v1alpha1.LabelNodeGroup: p.name}))
	return nodes.Items
}

func (p *pool) requests() []v1alpha1.NodeRequest {
	p.t.Helper()
	var requests v1alpha1.NodeRequestList
	must(p.t, p.List(p.t.Context(), &requests, client.MatchingLabels{v1alpha1.LabelNodeGroup: p.name}))
	return requests.Items
}

// machines returns the simulated cloud's own records.
func (p *pool) machines() []corev1.ConfigMap {
	p.t.Helper()
	var records corev1.ConfigMapList
	must(p.t, p.List(p.t.Context(), &records, client.MatchingLabels{v1alpha1.LabelSimulatedGroup: p.name}))
	return records.Items
}

// hasNodes waits until the group's nodes are of exactly these types, each written "type" or "type zone", and none is cordoned.
func (p *pool) hasNodes(want ...string) (nodes []corev1.Node) {
	p.t.Helper()
	p.eventually(fmt.Sprint("the nodes ", want), func() error {
		nodes = p.nodes()
		var got []string
		for _, node := range nodes {
			description := strings.TrimSpace(node.Labels[corev1.LabelInstanceTypeStable] + " " + node.Labels[scene.Zone])
			if node.Spec.Unschedulable {
				description += " (cordoned)"
			}
			got = append(got, description)
		}
		slices.Sort(got)
		return errors.Join(same(want, got), same(len(want), len(p.machines())))
	})
	return nodes
}

func (p *pool) launched() int {
	p.t.Helper()
	return int(p.metric(sandbox.Controllers, "podtide_launches_total", "group="+p.name))
}
