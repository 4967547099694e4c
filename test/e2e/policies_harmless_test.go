package e2e

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

var policySeeds = flag.Int("policy-seeds", 9, "how many random namespaces the built-in policies are tried in")

// TestBuiltInPoliciesDoNoHarm creates each random pod in two namespaces that differ only in the opt-in label.
// The real API server and schedulers must treat both copies alike.
func TestBuiltInPoliciesDoNoHarm(t *testing.T) {
	t.Parallel()
	// The nodes have no kubelet, and would be tainted as unreachable.
	c := freshClusterWith(t, sandbox.Options{ControllerManagerArgs: []string{"--controllers=*,-node-lifecycle-controller"}})
	// The node controllers would only spend time on the pods that can't be scheduled.
	must(t, c.Process(sandbox.Controllers).Stop())
	c.apply(sharedByAllSeeds)
	for _, node := range zonedNodes {
		c.addNode(node)
	}
	var counts outcomeCounts
	c.compareSeeds(0, &counts)
	// A node without a zone changes what the zone policy requires of every pod, so only the odd seeds see one.
	c.addNode(unzonedNode)
	c.compareSeeds(1, &counts)

	t.Logf("%d seeds: %v", *policySeeds, counts.byOutcome)
	for _, outcome := range []string{"refused", "unschedulable", "scheduled", "env", "gpu", "scheduler", "wait", "zone"} {
		if counts.byOutcome[outcome] == 0 {
			t.Errorf("no pod counted as %q, so these seeds prove nothing about that; run more", outcome)
		}
	}
}

// outcomeCounts counts pods by their outcome without Podtide, and scheduled pods by the policies that mutated them.
type outcomeCounts struct {
	mutex     sync.Mutex
	byOutcome map[string]int
}

func (o *outcomeCounts) add(outcomes ...string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.byOutcome == nil {
		o.byOutcome = map[string]int{}
	}
	for _, outcome := range outcomes {
		o.byOutcome[outcome]++
	}
}

func (c *cluster) compareSeeds(parity int, counts *outcomeCounts) {
	const concurrency = 8
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for seed := *firstSeed; seed < *firstSeed+*policySeeds; seed++ {
		if seed%2 != parity {
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			c.t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { c.in(t).compare(randomTenant(seed), counts) })
		})
	}
	running.Wait()
}

// podPair is one pod as stored without and with the policies.
type podPair struct{ plain, mutated *corev1.Pod }

func (c *cluster) compare(tenant tenant, counts *outcomeCounts) {
	plain, optedIn := c.setUp(tenant, v1alpha1.ModeDisabled), c.setUp(tenant, v1alpha1.ModeEnabled)
	const enough = 30
	var pairs []podPair
	for _, pod := range tenant.pods {
		if len(pairs) == enough {
			break
		}
		pair := podPair{pod.DeepCopy(), pod.DeepCopy()}
		pair.plain.Namespace, pair.mutated.Namespace = plain, optedIn
		err := c.Create(c.t.Context(), pair.plain)
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			counts.add("refused")
			continue
		}
		must(c.t, err)
		if err := c.Create(c.t.Context(), pair.mutated); err != nil {
			c.t.Errorf("the pod is refused only when it is mutated: %v\n%s", err, asYAML(pod))
			continue
		}
		if err := pair.sameResources(); err != nil {
			c.t.Errorf("%v\n%s", err, asYAML(pod))
		}
		pairs = append(pairs, pair)
	}

	// A scheduler with a stale cache may refuse a pod at first, so only a lasting difference counts.
	poll(c.t, 300*time.Millisecond, timeout, "the schedulers to agree", c.whileAlive(func() error {
		plainPods, mutatedPods := c.podsByName(plain), c.podsByName(optedIn)
		var differences []error
		for i, pair := range pairs {
			pairs[i] = podPair{plainPods[pair.plain.Name], mutatedPods[pair.plain.Name]}
			differences = append(differences, pairs[i].sameSchedulingResult())
		}
		return errors.Join(differences...)
	}))
	for _, pair := range pairs {
		if pair.plain.Spec.NodeName == "" {
			counts.add("unschedulable")
			continue
		}
		counts.add(append(pair.applied(), "scheduled")...)
		if err := pair.waitsOnlyOnLinux(); err != nil {
			c.t.Errorf("%v\n%s", err, asYAML(pair.plain))
		}
	}
}

func (p podPair) applied() []string {
	return strings.FieldsFunc(p.mutated.Annotations[v1alpha1.AnnotationApplied], func(r rune) bool { return r == ',' })
}

// sameResources ensures that the mutated pod fits every quota and node that the unmutated pod only just fits.
func (p podPair) sameResources() error {
	type resources struct {
		Requests, Limits corev1.ResourceList
		QOSClass         corev1.PodQOSClass
	}
	of := func(pod *corev1.Pod) resources {
		var options resourcehelper.PodResourcesOptions
		return resources{resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options), pod.Status.QOSClass}
	}
	if plain, mutated := of(p.plain), of(p.mutated); !equality.Semantic.DeepEqual(plain, mutated) {
		return fmt.Errorf("the policies change its resources from\n%sto\n%s", asYAML(plain), asYAML(mutated))
	}
	return nil
}

func (p podPair) sameSchedulingResult() error {
	plain, mutated := schedulingResult(p.plain), schedulingResult(p.mutated)
	switch {
	case plain == "" || mutated == "":
		return fmt.Errorf("the scheduler has not tried %s yet", p.plain.Name)
	case (p.plain.Spec.NodeName == "") == (p.mutated.Spec.NodeName == ""):
		return nil
	case p.mutated.Spec.NodeName != "" && slices.Contains(p.applied(), "gpu"):
		return nil // That policy's purpose is to let a pod run on more nodes.
	}
	return fmt.Errorf("without the policies: %s\nwith %v: %s\n%s", plain, p.applied(), mutated, asYAML(p.plain.Spec))
}

func schedulingResult(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return "runs on " + pod.Spec.NodeName
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}

// waitsOnlyOnLinux checks what a kubelet would. It also keeps the wait policy from passing by doing nothing.
func (p podPair) waitsOnlyOnLinux() error {
	waits, onWindows := slices.Contains(p.applied(), "wait"), p.mutated.Spec.NodeName == windowsNode
	asked := p.plain.Annotations[v1alpha1.AnnotationWaitFor] != "" && len(p.applied()) > 0
	switch {
	case waits && onWindows:
		return errors.New("it has a Linux init container on a Windows node")
	case asked && !waits && !onWindows:
		return errors.New("it does not wait for its dependencies")
	}
	return nil
}

// setUp returns a new namespace once the API server enforces the tenant's rules there.
func (c *cluster) setUp(tenant tenant, mode string) string {
	ctx := c.t.Context()
	namespace := c.namespace(map[string]string{v1alpha1.LabelInject: mode, "pod-security.kubernetes.io/enforce": tenant.podSecurity})
	create := func(object client.Object) {
		object = object.DeepCopyObject().(client.Object)
		object.SetNamespace(namespace)
		must(c.t, c.Create(ctx, object))
	}
	for _, peer := range tenant.peers {
		create(peer)
	}
	// The LimitRange and a ResourceQuota also limit claims, so that a dry run shows when the API server enforces them.
	awaitRefusal := func(size, reason string) {
		c.eventually("a refusal for "+reason, func() error {
			claim := scene.NewClaim(namespace, "probe", "")
			claim.Spec.Resources.Requests = scene.Resources("storage=" + size)
			return mentions(fmt.Sprint(c.Create(ctx, claim, client.DryRunAll)), reason)
		})
	}
	create(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "limits"}, Spec: corev1.LimitRangeSpec{
		Limits: append(slices.Clone(tenant.limits), corev1.LimitRangeItem{Type: corev1.LimitTypePersistentVolumeClaim, Max: scene.Resources("storage=1Ti")}),
	}})
	for name, edit := range tenant.volumes {
		claim, volume := scene.NewEBS(namespace, name, "")
		claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
		edit(volume)
		must(c.t, errors.Join(c.Create(ctx, volume), c.Create(ctx, claim)))
	}
	for i, spec := range append(slices.Clone(tenant.quotas), corev1.ResourceQuotaSpec{Hard: scene.Resources("requests.storage=10Gi")}) {
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("quota-", i)}, Spec: *spec.DeepCopy()}
		must(c.t, c.Create(ctx, quota))
		c.eventually("the quota's usage", func() error {
			must(c.t, c.Get(ctx, client.ObjectKeyFromObject(quota), quota))
			return same(len(quota.Spec.Hard), len(quota.Status.Used))
		})
	}
	awaitRefusal("2Ti", "maximum storage usage")
	awaitRefusal("20Gi", "exceeded quota")
	return namespace
}

func (c *cluster) addNode(spec staticNode) {
	node := spec.node()
	must(c.t, c.Create(c.t.Context(), node))
	// The API server taints a new node as not ready.
	patch := client.MergeFrom(node.DeepCopy())
	node.Spec.Taints = spec.taints
	must(c.t, c.Patch(c.t.Context(), node, patch))
}

func (c *cluster) podsByName(namespace string) map[string]*corev1.Pod {
	var pods corev1.PodList
	must(c.t, c.List(c.t.Context(), &pods, client.InNamespace(namespace)))
	byName := map[string]*corev1.Pod{}
	for i := range pods.Items {
		pods.Items[i].ManagedFields = nil
		byName[pods.Items[i].Name] = &pods.Items[i]
	}
	return byName
}

func asYAML(value any) []byte {
	encoded, _ := yaml.Marshal(value) // Kubernetes' types always encode.
	return encoded
}
