package forecast

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

const (
	bigGroup = `{apiVersion: podtide.io/v1alpha1, kind: NodeGroup, metadata: {name: big}, spec: {maxSize: 5, zones: [a, b], provider: {simulated: {}},
  machines: [{type: big, pricePerHour: "1", allocatable: {cpu: "64", memory: 64Gi, pods: "100"}}]}}`
	podSpec     = `{containers: [{name: a, image: a, resources: {requests: {cpu: "1"}}}]}`
	webTemplate = `template: {metadata: {labels: {app: web}}, spec: ` + podSpec + `}`
	webPods     = `selector: {matchLabels: {app: web}}, ` + webTemplate
)

var noon = time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)

// object writes one manifest. metadata and rest are the insides of YAML flow mappings.
func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, rest)
}

func webWorkload(kind, spec string) string {
	return object("apps/v1", kind, "name: web", "spec: {"+spec+webPods+"}")
}

// webPod has the labels that a webWorkload selects. owner is "Kind name", or empty.
func webPod(name, owner, labels string) string {
	metadata := fmt.Sprintf("name: %s, labels: {app: web, %s}", name, labels)
	if kind, ownerName, owned := strings.Cut(owner, " "); owned {
		metadata += fmt.Sprintf(", ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: u, controller: true}]", kind, ownerName)
	}
	return object("v1", "Pod", metadata, "spec: "+podSpec)
}

// onFiles returns the options that `podtide plan -f` would use.
func onFiles(t *testing.T, at time.Time, objects ...string) Options {
	t.Helper()
	documents, err := manifest.Read([]string{"-"}, strings.NewReader("---\n"+strings.Join(objects, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	policies, err := policy.LoadBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	files := readerOf(t, objects...)
	return Options{Reader: files, Documents: documents, At: at, WithLayout: true, Mutator: &mutation.Mutator{Policies: policies, Facts: facts.FromFiles(files)}}
}

// planFiles plans the objects for bigGroup, and also returns the pods that get a node.
func planFiles(t *testing.T, objects ...string) (*Result, map[string]*corev1.Pod) {
	t.Helper()
	result, err := Run(t.Context(), onFiles(t, noon, append(objects, bigGroup)...))
	if err != nil {
		t.Fatal(err)
	}
	pods := map[string]*corev1.Pod{}
	for _, node := range result.Layout.Nodes {
		for _, pod := range node.After {
			pods[pod.Name] = pod.Pod
		}
	}
	return result, pods
}

func TestFilesGiveThePodsThatTheControllersWouldCreate(t *testing.T) {
	hook := func(events string) string {
		return fmt.Sprintf("name: check, labels: {app: web}, annotations: {helm.sh/hook: %q}", events)
	}
	hpa := func(kind, limits string) string {
		return object("autoscaling/v2", "HorizontalPodAutoscaler", "name: web", "spec: {scaleTargetRef: {kind: "+kind+", name: web}, "+limits+"}")
	}
	scaledObject := func(metadata string) string {
		return object("keda.sh/v1alpha1", "ScaledObject", "name: queue, "+metadata, "spec: {scaleTargetRef: {name: web}, minReplicaCount: 2}")
	}
	deployment, controller := webWorkload("Deployment", ""), object("v1", "ReplicationController", "name: web", "spec: {replicas: 2, "+webTemplate+"}")
	for name, test := range map[string]struct {
		objects []string
		want    string
	}{
		"a Deployment counts its own pods":            {[]string{deployment, webPod("own", "ReplicaSet web-5d", "")}, "own"},
		"a Deployment ignores a pod with no owner":    {[]string{deployment, webPod("bare", "", "")}, "bare web-0"},
		"a Deployment ignores another's pods":         {[]string{deployment, webPod("canary", "ReplicaSet web-canary-5d", "")}, "canary web-0"},
		"a StatefulSet adopts only pods of its names": {[]string{webWorkload("StatefulSet", "replicas: 2, "), webPod("bare", "", ""), webPod("web-0", "", "")}, "bare web-0 web-1"},
		"a ReplicaSet adopts any matching pod":        {[]string{webWorkload("ReplicaSet", ""), webPod("bare", "", "")}, "bare"},

		"a Helm test Pod is no demand":            {[]string{deployment, object("v1", "Pod", hook("test"), "spec: "+podSpec)}, "web-0"},
		"a Helm test Job is no demand":            {[]string{object("batch/v1", "Job", hook("test-success, test-failure"), "spec: {"+webTemplate+"}")}, ""},
		"a hook that also runs on install counts": {[]string{object("v1", "Pod", hook("test,post-install"), "spec: "+podSpec)}, "check"},
		"a test that is in the cluster counts":    {[]string{object("v1", "Pod", "uid: u, "+hook("test"), "spec: "+podSpec)}, "check"},

		"a ReplicationController is planned":          {[]string{controller}, "web-0 web-1"},
		"a ReplicationController counts its own pods": {[]string{controller, webPod("own", "ReplicationController web", "")}, "own web-0"},
		"a work queue Job starts no pod after a success": {
			[]string{object("batch/v1", "Job", "name: web", "spec: {parallelism: 3, "+webTemplate+"}, status: {succeeded: 1}")}, "",
		},

		"an HPA raises the count to its minimum": {[]string{deployment, hpa("Deployment", "minReplicas: 3, maxReplicas: 9")}, "web-0 web-1 web-2"},
		"an HPA lowers the count to its maximum": {[]string{webWorkload("Deployment", "replicas: 5, "), hpa("Deployment", "maxReplicas: 2")}, "web-0 web-1"},
		"an HPA leaves zero alone":               {[]string{webWorkload("Deployment", "replicas: 0, "), hpa("Deployment", "minReplicas: 3, maxReplicas: 9")}, ""},
		"an HPA scales a ReplicationController":  {[]string{controller, hpa("ReplicationController", "minReplicas: 3, maxReplicas: 9")}, "web-0 web-1 web-2"},
		"KEDA raises the count, even from zero":  {[]string{webWorkload("Deployment", "replicas: 0, "), scaledObject("")}, "web-0 web-1"},
		"a paused ScaledObject raises nothing":   {[]string{deployment, scaledObject(`annotations: {autoscaling.keda.sh/paused: "true"}`)}, "web-0"},
	} {
		t.Run(name, func(t *testing.T) {
			_, pods := planFiles(t, test.objects...)
			if got := strings.Join(slices.Sorted(maps.Keys(pods)), " "); got != test.want {
				t.Errorf("got the pods %q, want %q", got, test.want)
			}
		})
	}
}

func TestAnAutoscaledWorkloadSleepsAndWakesToItsMinimum(t *testing.T) {
	week, err := RunWeek(t.Context(), onFiles(t, noon, sleepingShop,
		object("apps/v1", "Deployment", "name: web, namespace: shop", "spec: {"+webPods+"}"),
		object("autoscaling/v2", "HorizontalPodAutoscaler", "name: web, namespace: shop", "spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 6, maxReplicas: 9}")))
	if err != nil {
		t.Fatal(err)
	}
	if got := []int{week.Periods[0].Nodes, week.Periods[1].Nodes, week.Periods[2].Nodes}; !slices.Equal(got, []int{2, 0, 2}) {
		t.Errorf("got %v nodes for a day, a night and a day, want 2, 0 and 2", got)
	}
}

func TestNewPodsHaveTheirControllersLabels(t *testing.T) {
	const generated = "(generated)"
	job := func(spec string) string {
		return object("batch/v1", "Job", "name: web", "spec: {"+spec+webTemplate+"}")
	}
	for name, test := range map[string]struct {
		objects []string
		pod     string
		want    map[string]string
	}{
		"Deployment": {[]string{webWorkload("Deployment", "")}, "web-0", map[string]string{"pod-template-hash": generated}},
		"Deployment that has pods": {
			[]string{webWorkload("Deployment", "replicas: 2, "), webPod("own", "ReplicaSet web-5d", "pod-template-hash: 5d")}, "web-0", map[string]string{"pod-template-hash": "5d"},
		},
		"Rollout": {[]string{object("argoproj.io/v1alpha1", "Rollout", "name: web", "spec: {"+webPods+"}")}, "web-0", map[string]string{"rollouts-pod-template-hash": generated}},
		"StatefulSet": {[]string{webWorkload("StatefulSet", "replicas: 2, ordinals: {start: 4}, ")}, "web-5", map[string]string{
			"controller-revision-hash": generated, "statefulset.kubernetes.io/pod-name": "web-5", "apps.kubernetes.io/pod-index": "5",
		}},
		"DaemonSet": {[]string{webWorkload("DaemonSet", ""), webPod("bare", "", "")}, "web", map[string]string{"controller-revision-hash": generated, "pod-template-generation": "1"}},
		"Indexed Job": {[]string{job("completionMode: Indexed, completions: 2, parallelism: 2, ")}, "web-1", map[string]string{
			"job-name": "web", "batch.kubernetes.io/job-name": "web", "controller-uid": generated, "batch.kubernetes.io/controller-uid": generated,
			"batch.kubernetes.io/job-completion-index": "1",
		}},
		"Job with a manual selector": {[]string{job("manualSelector: true, selector: {matchLabels: {app: web}}, ")}, "web-0", map[string]string{}},
	} {
		t.Run(name, func(t *testing.T) {
			_, pods := planFiles(t, test.objects...)
			got := maps.Clone(pods[test.pod].Labels)
			delete(got, "app")
			for key, value := range test.want {
				if value == generated && got[key] != "" {
					got[key] = generated
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNewPodsGetTheirPriority(t *testing.T) {
	class := func(name, rest string) string {
		return object("scheduling.k8s.io/v1", "PriorityClass", "name: "+name, rest)
	}
	for className, want := range map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000, "high": 1000, "": 5} {
		_, pods := planFiles(t, class("high", "value: 1000"), class("first-default", "value: 7, globalDefault: true"), class("lowest-default", "value: 5, globalDefault: true"),
			object("v1", "Pod", "name: p", fmt.Sprintf("spec: {priorityClassName: %q, containers: [{name: a, image: a}]}", className)))
		if diff := cmp.Diff(&want, pods["p"].Spec.Priority); diff != "" {
			t.Errorf("class %q: %s", className, diff)
		}
	}
}

func TestPoliciesSeeALimitRangesDefaults(t *testing.T) {
	options := onFiles(t, noon, bigGroup,
		object("v1", "Namespace", "name: default, labels: {podtide.io/inject: enabled}", ""),
		object("v1", "LimitRange", "name: l", `spec: {limits: [{type: Container, default: {cpu: "2"}}]}`),
		object("batch/v1", "Job", "name: web", "spec: {template: {spec: {containers: [{name: a, image: a}]}}}"))
	stored := readerOf(t, storedRevision(t, `deny contains "no limit" if not input.object.spec.containers[0].resources.limits.cpu`, ""))
	var err error
	if options.Mutator.Policies, err = (&ClusterPolicies{Reader: stored, Namespace: "podtide-system"}).Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	if result, err := Run(t.Context(), options); err != nil || len(result.Denials) > 0 {
		t.Errorf("got %+v and %v, want the pod to be admitted", result, err)
	}
}

func TestClaimsWithImmediateBinding(t *testing.T) {
	class := func(rest string) string { return object("storage.k8s.io/v1", "StorageClass", "name: fast", rest) }
	const (
		claimSpec = "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
		ebs       = "provisioner: ebs.csi.aws.com"
	)
	set := func(replicas int) string {
		return webWorkload("StatefulSet", fmt.Sprintf("replicas: %d, volumeClaimTemplates: [{metadata: {name: data}, %s}], ", replicas, claimSpec))
	}
	volume := object("v1", "PersistentVolume", "name: disk, labels: {topology.kubernetes.io/zone: b}", "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}")
	for name, test := range map[string]struct{ objects, want []string }{
		"a new claim is provisioned":       {[]string{set(1), class(ebs + ", volumeBindingMode: Immediate")}, []string{"launch in a"}},
		"Immediate is the default mode":    {[]string{set(1), class(ebs)}, []string{"launch in a"}},
		"the class's topologies apply":     {[]string{set(1), class(ebs + ", allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]}]")}, []string{"launch in b"}},
		"an available volume is used once": {[]string{set(2), class("provisioner: kubernetes.io/no-provisioner"), volume}, []string{"launch in b", "default/web-1 claim-unbound"}},
		"a claim that is stuck in the cluster stays unbound": {
			[]string{set(2), class(ebs), object("v1", "PersistentVolumeClaim", "name: data-web-0, uid: u", claimSpec)}, []string{"launch in a", "default/web-0 claim-unbound"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := planFiles(t, test.objects...)
			var got []string
			for _, launch := range result.Launch {
				got = append(got, "launch in "+launch.Zone)
			}
			for _, pod := range result.Unschedulable {
				got = append(got, pod.Pod+" "+pod.Code)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestKindsThatAreNotPlannedAreNamed(t *testing.T) {
	pytorch := func(metadata string) string {
		return object("kubeflow.org/v1", "PyTorchJob", metadata, "spec: {pytorchReplicaSpecs: {Worker: {replicas: 2, "+webTemplate+"}}}")
	}
	for name, test := range map[string]struct{ objects, want []string }{
		"a template in a map":  {[]string{pytorch("name: train, namespace: ml")}, []string{"PyTorchJob ml/train"}},
		"a template in a list": {[]string{object("ray.io/v1", "RayCluster", "name: ray", "spec: {workerGroupSpecs: [{"+webTemplate+"}]}")}, []string{"RayCluster default/ray"}},
		"many of one kind": {
			[]string{pytorch("name: a"), pytorch("name: b"), pytorch("name: c"), pytorch("name: d"), pytorch("name: e")},
			[]string{"PyTorchJob default/a, default/b, default/c and 2 more"},
		},
		"its pods are in the input": {[]string{pytorch("name: train"), webPod("worker", "PyTorchJob train", "")}, nil},
		"a Helm test":               {[]string{pytorch("name: train, annotations: {helm.sh/hook: test}")}, nil},
		"a kind that is planned":    {[]string{object("argoproj.io/v1alpha1", "Rollout", "name: web", "spec: {"+webPods+"}"), webWorkload("DaemonSet", "")}, nil},
		"a policy about pods":       {[]string{object("kyverno.io/v1", "ClusterPolicy", "name: p", "spec: {rules: [{validate: {pattern: {spec: "+podSpec+"}}}]}")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := planFiles(t, test.objects...)
			var got []string
			for _, warning := range result.Warnings {
				named, _, _ := strings.Cut(warning, ": not planned")
				got = append(got, named)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAHugeCountIsRefusedAtTheFieldThatHoldsIt(t *testing.T) {
	for field, workload := range map[string]string{
		"spec.replicas":    object("v1", "ReplicationController", "name: web", "spec: {replicas: 2000000000, "+webTemplate+"}"),
		"spec.parallelism": object("batch/v1", "Job", "name: web", "spec: {parallelism: 2000000000, "+webTemplate+"}"),
		"metadata.annotations[podtide.io/replicas-before-sleep]": fmt.Sprintf(sleepingWeb, `podtide.io/replicas-before-sleep: "2000000000"`),
	} {
		if _, err := Run(t.Context(), onFiles(t, noon, sleepingShop, workload)); err == nil || !strings.Contains(err.Error(), field+": 2000000000") {
			t.Errorf("got %v, want an error in %s", err, field)
		}
	}
}
