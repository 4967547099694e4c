package mutation_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/mutation"
)

func TestOptingInAndOut(t *testing.T) {
	const gpuPod = `containers: [` + gpuContainer + `]`
	runCases(t, []testCase{
		{name: "a namespace without the label", namespaceLabels: `policy.podtide.io/gpu: enabled`, spec: gpuPod},
		{name: "kube-system", namespace: "kube-system", spec: gpuPod},
		{name: "Podtide's own namespace", namespace: "podtide-system", spec: gpuPod},
		{name: "a misspelt namespace label", namespaceLabels: `podtide.io/inject: "true"`,
			warnings: []string{`label podtide.io/inject: "true" on namespace shop is ignored; write enabled, audit or disabled`}},
		{name: "one policy disabled", namespaceLabels: `podtide.io/inject: enabled, policy.podtide.io/gpu: disabled`, spec: gpuPod,
			applied: "scheduler", want: packingScheduler},
		{name: "a label for no policy", namespaceLabels: `podtide.io/inject: enabled, policy.podtide.io/gpus: disabled`, spec: otherScheduler,
			warnings: []string{"label policy.podtide.io/gpus on namespace shop names no policy; the policies are alb, env, gpu, scheduler, wait, zone"}},
		{name: "audit changes nothing and refuses nothing", namespaceLabels: `podtide.io/inject: audit`,
			rules:    map[string]string{"no": `deny contains "never"`},
			warnings: []string{"audit: policy no would refuse this: never", "audit: policy scheduler would change spec.schedulerName"}},
		{name: "one policy enabled in an audited namespace", namespaceLabels: `podtide.io/inject: audit, policy.podtide.io/gpu: enabled`, spec: gpuPod,
			applied: "gpu", want: gpuTolerations, warnings: []string{"audit: policy scheduler would change spec.schedulerName"}},
		{name: "a pod that opts out", metadata: `labels: {podtide.io/inject: disabled}`, spec: gpuPod},
		{name: "a misspelt opt-out", metadata: `labels: {podtide.io/inject: "false"}`, applied: "scheduler", want: packingScheduler,
			warnings: []string{`label podtide.io/inject: "false" is ignored on a pod; write "disabled" to opt out`}},
		{name: "skip takes spaces and any case", metadata: `annotations: {podtide.io/skip: " GPU, env"}`, spec: gpuPod, applied: "scheduler", want: packingScheduler},
		{name: "an unknown name in skip doesn't affect the others", metadata: `annotations: {podtide.io/skip: "gpus,scheduler"}`,
			warnings: []string{`annotation podtide.io/skip: there is no policy "gpus"; write a list such as "env,gpu", from alb, env, gpu, scheduler, wait, zone`}},
		{name: "a required policy ignores both opt-outs", settings: `gpu: {required: true}`,
			metadata: `labels: {podtide.io/inject: disabled}, annotations: {podtide.io/skip: gpu}`, spec: gpuPod, applied: "gpu", want: gpuTolerations,
			warnings: []string{"annotation podtide.io/skip: policy gpu is required, and can't be skipped"}},
		{name: "podtide.io/applied is added to, and doesn't affect the result", metadata: `annotations: {podtide.io/applied: "zone,gpu"}`, spec: gpuPod,
			applied: "gpu,scheduler,zone", want: packingScheduler + gpuTolerations},
	})
}

func TestUsersPolicies(t *testing.T) {
	runCases(t, []testCase{
		{name: "a policy sees the pod as submitted, its namespace and the request", namespaceLabels: `podtide.io/inject: enabled, tier: batch`,
			spec: `schedulerName: default-scheduler`,
			rules: map[string]string{"z": `warn contains concat(" ", [input.object.spec.schedulerName, input.namespace.name,
				input.namespace.labels.tier, input.request.operation, json.marshal(input.request.userInfo.groups), json.marshal(input.facts.volumes)])`},
			applied: "scheduler", want: packingScheduler, warnings: []string{"policy z: default-scheduler shop batch CREATE [] []"}},
		{name: "the first by name wins a disagreement", spec: otherScheduler,
			rules:   map[string]string{"a": `defaults contains {"spec": {"priority": 1}}`, "b": `defaults contains {"spec": {"priority": 2}}`},
			applied: "a", want: `priority: 1`, warnings: []string{"policies a and b disagree on spec.priority; a wins"}},
		{name: "a policy that fails doesn't affect the others", rules: map[string]string{"a": `defaults contains 1`}, applied: "scheduler", want: packingScheduler,
			warnings: []string{"policy a was skipped: defaults contains 1, which is not an object"}},
		{name: "a policy is skipped as a whole, and may depend on a later one", spec: otherScheduler,
			rules: map[string]string{
				"a": `defaults contains {"spec": {"containers": [{"name": "app", "volumeMounts": [{"name": "t", "mountPath": "/t"}]}]}}`,
				"b": `defaults contains {"spec": {"priority": 1}}` + "\n" + `defaults contains {"spec": {"containers": [{"name": "side"}]}}`,
				"c": `defaults contains {"spec": {"volumes": [{"name": "t", "emptyDir": {}}]}}`,
			},
			applied: "a,c", want: `volumes: [{name: t, emptyDir: {}}], containers: [{name: app, image: app, volumeMounts: [{name: t, mountPath: /t}]}]`,
			warnings: []string{"policy b was skipped: it would make the pod invalid: container side has no image"}},
		{name: "the author's own mistakes are blamed on no policy", spec: `containers: [{name: app}]`, applied: "scheduler", want: packingScheduler},
	})
}

func TestAPolicyThatWouldMakeThePodInvalidIsSkipped(t *testing.T) {
	app := func(fields string) string { return `"spec": {"containers": [{"name": "app", ` + fields + `}]}` }
	for fragment, want := range map[string]string{
		`"metadata": {"namespace": "other"}`:                                   "metadata.namespace can't be changed",
		`"metadata": {"labels": {"team": "a b"}}`:                              `label value "a b"`,
		`"metadata": {"annotations": {"a b": "c"}}`:                            `annotation "a b"`,
		`"spec": {"containers": null}`:                                         "there are no containers",
		`"spec": {"tolerations": "all"}`:                                       "spec.tolerations must be a list",
		`"spec": {"tolerations": [{"key": "k", "effect": "Never"}]}`:           `toleration effect "Never"`,
		`"spec": {"tolerations": [{"effect": "NoSchedule"}]}`:                  "needs the operator Exists",
		`"spec": {"initContainers": [{"name": "app", "image": "i"}]}`:          "two containers are named app",
		`"spec": {"topologySpreadConstraints": [{"topologyKey": "zone"}]}`:     "needs a maxSkew",
		app(`"image": null`):                                                   "container app has no image",
		app(`"volumeMounts": [{"name": "t", "mountPath": "/t"}]`):              `mounts volume "t"`,
		app(`"resources": {"requests": {"cpu": 2}, "limits": {"cpu": "1"}}`):   "requests more cpu than its limit",
		app(`"resources": {"limits": {"cpu": "1e99999999"}}`):                  "an amount that is out of range",
		app(`"resources": {"requests": {"example.com/dongle": 1}}`):            "needs a limit of example.com/dongle",
		app(`"ports": [{"containerPort": 70000}]`):                             `containerPort "70000"`,
		app(`"env": [{"name": "A", "value": "a", "valueFrom": {"later": 1}}]`): "one of value and valueFrom",
	} {
		s := testCase{rules: map[string]string{"p": "overrides contains {" + fragment + "}"}}
		result := must(s.mutator().Mutate(t.Context(), mutation.Request{Object: s.pod(), Namespace: "shop", Defaulted: true}))
		if !cmp.Equal(result.Applied, []string{"scheduler"}) || !cmp.Equal(result.Failed, []string{"p"}) || !strings.Contains(result.Warnings[0], want) {
			t.Errorf("%s: applied %v with the warnings %q, want %s", fragment, result.Applied, result.Warnings, want)
		}
	}
}

func TestATemplateIsMutatedAsItsPodsWouldBe(t *testing.T) {
	mutator := testCase{rules: map[string]string{
		"requests": `defaults contains {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "10m", "memory": "1Mi"}}}]}}`,
		"sees": `warn contains sprintf("%s %s %v %d", [input.object.metadata.namespace, spec.schedulerName,
			spec.containers[0].resources.requests.cpu, count(spec.tolerations)]) if spec := input.object.spec`,
	}}.mutator()
	const seen = "policy sees: shop default-scheduler 2 2"
	const container = `containers: [{name: app, image: app, resources: {limits: {cpu: 2}}}]`
	const mutated = `containers: [{name: app, image: app, resources: {limits: {cpu: 2}, requests: {memory: 1Mi}}}]`
	for _, test := range []struct {
		name, workload, want string
		warnings             []string
	}{
		{"the API server's defaults are seen, and not written", `kind: Deployment`,
			`metadata: {annotations: {podtide.io/applied: "requests,scheduler"}}, spec: {` + packingScheduler + mutated + `}`, []string{seen}},
		{"a DaemonSet keeps the default scheduler", `kind: DaemonSet`,
			`metadata: {annotations: {podtide.io/applied: requests}}, spec: {` + mutated + `}`, []string{seen}},
		{"a pod's annotation on the workload gets a warning", `kind: DaemonSet, metadata: {annotations: {podtide.io/wait-for: "dns://db"}}`,
			`metadata: {annotations: {podtide.io/applied: requests}}, spec: {` + mutated + `}`,
			[]string{"annotation podtide.io/wait-for does nothing on a DaemonSet; move it to spec.template.metadata.annotations", seen}},
	} {
		t.Run(test.name, func(t *testing.T) {
			workload := object(`apiVersion: apps/v1, ` + test.workload + `, spec: {template: {spec: {` + container + `}}}`)
			result := must(mutator.Mutate(t.Context(), mutation.Request{Object: workload, Namespace: "shop"}))
			if diff := cmp.Diff(object(test.want), mutation.Template(result.Object)) + cmp.Diff(test.warnings, result.Warnings); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			checkPatch(t, workload, result)
		})
	}
}

func TestPodReturnsWhatTheClusterWouldStore(t *testing.T) {
	gpu := corev1.ResourceList{"amd.com/gpu": resource.MustParse("1")}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Limits: gpu}}}}}
	before := pod.DeepCopy()
	got, _, err := testCase{settings: `gpu: {tolerations: []}`}.mutator().Pod(t.Context(), pod)

	forAWhile := func(key string) corev1.Toleration {
		return corev1.Toleration{Key: key, Operator: "Exists", Effect: "NoExecute", TolerationSeconds: new(int64(300))}
	}
	want := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Annotations: map[string]string{"podtide.io/applied": "gpu,scheduler"}},
		Spec: corev1.PodSpec{
			SchedulerName: "podtide-scheduler",
			Containers:    []corev1.Container{{Name: "app", Image: "app", Resources: corev1.ResourceRequirements{Limits: gpu, Requests: gpu}}},
			Tolerations: []corev1.Toleration{
				forAWhile(corev1.TaintNodeNotReady), forAWhile(corev1.TaintNodeUnreachable), {Key: "amd.com/gpu", Operator: "Exists", Effect: "NoSchedule"},
			},
		},
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(before, pod); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
