package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func mustRead(t testing.TB, input string) *Reader {
	t.Helper()
	reader, err := NewReader(mustParse(t, input))
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

const smallCluster = `
- {apiVersion: v1, kind: Pod, metadata: {name: z, namespace: shop, labels: {app: web}}}
- {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}}
- {apiVersion: v1, kind: Pod, metadata: {name: b, labels: {app: web}}}
- {apiVersion: v1, kind: Pod, metadata: {generateName: g-, namespace: shop2}}
- {apiVersion: v1, kind: Pod, metadata: {generateName: g-, namespace: shop2}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, namespace: ignored}}
- {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: s}, spec: {template: 1}}
- {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}
- {apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: older}}
`

func TestList(t *testing.T) {
	reader := mustRead(t, smallCluster)
	for name, test := range map[string]struct {
		options []client.ListOption
		want    []string
	}{
		"everything, sorted":     {nil, []string{"default/b", "shop/a", "shop/z", "shop2/g-00003", "shop2/g-00004"}},
		"one namespace":          {[]client.ListOption{client.InNamespace("shop")}, []string{"shop/a", "shop/z"}},
		"an absent namespace":    {[]client.ListOption{client.InNamespace("sho")}, nil},
		"by label, with no copy": {[]client.ListOption{client.MatchingLabels{"app": "web"}, client.UnsafeDisableDeepCopy}, []string{"default/b", "shop/z"}},
	} {
		t.Run(name, func(t *testing.T) {
			var pods corev1.PodList
			if err := reader.List(t.Context(), &pods, test.options...); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, pod := range pods.Items {
				got = append(got, pod.Namespace+"/"+pod.Name)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
	wantError(t, reader.List(t.Context(), &policyv1.PodDisruptionBudgetList{}), "f.yaml:9: apiVersion:", "write it in policy/v1")
	wantError(t, reader.List(t.Context(), &appsv1.DeploymentList{}), "f.yaml:10: apiVersion:", "write it in apps/v1")
	wantError(t, reader.List(t.Context(), &corev1.PodList{}, client.MatchingFields{"spec.nodeName": "n"}), "files", "field selector")
}

func TestGet(t *testing.T) {
	reader := mustRead(t, smallCluster)
	for range 2 {
		var namespace corev1.Namespace
		if err := reader.Get(t.Context(), client.ObjectKey{Name: "shop"}, &namespace); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(map[string]string{corev1.LabelMetadataName: "shop"}, namespace.Labels); diff != "" {
			t.Error(diff)
		}
		if source, _ := reader.Source(&namespace); source.Line != 7 {
			t.Errorf("the namespace is from line %d, want 7", source.Line)
		}
		namespace.Labels["changed"] = "by the caller"
	}

	key := client.ObjectKey{Namespace: "default", Name: "s"}
	if err := reader.Get(t.Context(), key, &corev1.Service{}); !apierrors.IsNotFound(err) {
		t.Errorf("got %v, want NotFound", err)
	}
	foreign := &unstructured.Unstructured{}
	foreign.SetAPIVersion("serving.knative.dev/v1")
	foreign.SetKind("Service")
	if err := reader.Get(t.Context(), key, foreign); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"template": int64(1)}, foreign.Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestTheSameObjectTwice(t *testing.T) {
	const (
		head     = "---\napiVersion: apps/v1\nkind: Deployment\n"
		manifest = head + "metadata: {name: web}\nspec: {replicas: 7, paused: true}\n"
		update   = head + "metadata: {name: web, namespace: default}\nspec: {minReadySeconds: 5}\n"
		dump     = head + `metadata: {name: web, namespace: default, uid: u, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"paused": true}}'}}` +
			"\nspec: {replicas: 3, paused: true}\n"
	)
	for name, test := range map[string]struct {
		input string
		want  appsv1.DeploymentSpec
	}{
		"a manifest replaces a manifest":                    {manifest + update, appsv1.DeploymentSpec{MinReadySeconds: 5}},
		"a dump replaces a manifest":                        {update + dump, appsv1.DeploymentSpec{Replicas: new(int32(3)), Paused: true}},
		"a manifest over a dump keeps what others have set": {dump + update, appsv1.DeploymentSpec{Replicas: new(int32(3)), MinReadySeconds: 5}},
		"a second manifest drops what the first had set":    {dump + manifest + update, appsv1.DeploymentSpec{MinReadySeconds: 5}},
	} {
		t.Run(name, func(t *testing.T) {
			var all appsv1.DeploymentList
			if err := mustRead(t, test.input).List(t.Context(), &all); err != nil || len(all.Items) != 1 {
				t.Fatalf("got %d Deployments and %v, want one", len(all.Items), err)
			}
			if diff := cmp.Diff(test.want, all.Items[0].Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadFieldsAreNamed(t *testing.T) {
	containers := podA + "spec:\n  containers:\n  - name: a\n  - name: b\n"
	for name, test := range map[string]struct{ input, place, fix string }{
		"a bad quantity":                     {containers + "    resources:\n      limits:\n        nvidia.com/gpu: one\n", "f.yaml:11: spec.containers[1].resources.limits.nvidia.com/gpu:", "512Mi"},
		"a number for a string":              {containers + "    env:\n    - {name: A, value: 80}\n", "f.yaml:10: spec.containers[1].env[0].value:", "quotes"},
		"a label of yes":                     {podA + "  labels:\n    a: b\n    gpu: yes\n", "f.yaml:7: metadata.labels.gpu:", "as booleans"},
		"a string for a number":              {podA + "spec:\n  priority: \"1\"\n", "f.yaml:6: spec.priority:", "without quotes"},
		"a map for a list":                   {podA + "spec:\n  containers:\n    name: a\n", "f.yaml:6: spec.containers:", "must be a list"},
		"a bad time":                         {podA + "  creationTimestamp: today\n", "f.yaml:5: metadata.creationTimestamp:", "2006-01-02"},
		"a field in other case":              {podA + "spec:\n  NodeSelector:\n    a: b\n", "f.yaml:6: spec.NodeSelector:", "case-sensitive"},
		"JSON":                               {"{\"apiVersion\": \"v1\", \"kind\": \"Pod\",\n\"spec\": {\n\"hostPID\": 1}}", "f.yaml:3: spec.hostPID:", "true or false"},
		"an item of a List":                  {"kind: List\nitems:\n- apiVersion: v1\n  kind: Pod\n  spec: 1\n", "f.yaml:5: spec:", "must be a map"},
		"negative replicas":                  {"apiVersion: apps/v1\nkind: Deployment\nspec:\n  replicas: -1\n", "f.yaml:4: spec.replicas:", "0 or more"},
		"a negative request":                 {containers + "    resources: {requests: {cpu: -4}}\n", "f.yaml:9: spec.containers[1].resources.requests.cpu:", "0 or more"},
		"a negative limit in quotes":         {containers + "    resources: {limits: {memory: '-.5Gi'}}\n", "f.yaml:9: spec.containers[1].resources.limits.memory:", "0 or more"},
		"a huge quantity":                    {containers + "    resources: {limits: {cpu: '1e999999999'}}\n", "f.yaml:9: spec.containers[1].resources.limits.cpu:", "out of range"},
		"a tiny quantity":                    {podA + "spec:\n  volumes: [{emptyDir: {sizeLimit: ' 1E-999999999'}}]\n", "f.yaml:6: spec.volumes[0].emptyDir.sizeLimit:", "out of range"},
		"an escaped huge quantity":           {`{"apiVersion": "v1", "kind": "Pod", "spec": {"overhead": {"cpu": "1\u0065-999999999"}}}`, "f.yaml:1: spec.overhead.cpu:", "out of range"},
		"a huge quantity in an unknown kind": {"apiVersion: example.com/v1\nkind: Run\nspec: {requests: {cpu: 1e999999999}}\n", "f.yaml:3: spec.requests.cpu:", "out of range"},
		"a number for bytes":                 {"apiVersion: v1\nkind: Secret\ndata: {a: 1}\n", "f.yaml:3: data.a:", "must be a string"},
		"no name":                            {"apiVersion: v1\nkind: Pod\nmetadata: {}\n", "f.yaml:3: metadata.name:", "give the Pod a name"},
		"a kind in lower case":               {"apiVersion: apps/v1\nkind: deployment\n", "f.yaml:2: kind:", "write Deployment"},
		"a kind without a group":             {"apiVersion: v1\nkind: Deployment\n", "f.yaml:1: apiVersion:", "write apps/v1"},
		"Podtide's, misversioned":            {"apiVersion: podtide.io/v1\nkind: Schedule\n", "f.yaml:1: apiVersion:", "write podtide.io/v1alpha1"},
		"Podtide's, misspelt":                {"apiVersion: podtide.io/v1alpha1\nkind: NodePool\n", "f.yaml:2: kind:", "NodeGroup"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := NewReader(mustParse(t, test.input))
			wantError(t, err, test.place, test.fix)
		})
	}
}

func TestAWholeNumberInJSONMayHaveAPoint(t *testing.T) {
	var pod corev1.Pod
	if err := mustParse(t, `{"apiVersion": "v1", "kind": "Pod", "spec": {"priority": 3.0}}`)[0].Decode(&pod); err != nil || *pod.Spec.Priority != 3 {
		t.Errorf("got %+v and %v, want priority 3", pod.Spec, err)
	}
}

func TestNumbersThatKubernetesAllowsAreAccepted(t *testing.T) {
	mustRead(t, podA+"  labels: {commit: '12e45678'}\nspec: {priority: -10, overhead: {cpu: '-0', memory: '1e9'}, containers: [{args: ['-1']}]}\n")
	group := string(mustParse(t, groupFile)[0].JSON)
	mustRead(t, strings.Replace(group, `"maxSize":3`, `"maxSize":10.0`, 1))
}

func TestARepeatedKeyInJSONKeepsOnlyItsLastValue(t *testing.T) {
	var pod corev1.Pod
	err := mustParse(t, `{"apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": "a"}, "spec": {"hostname": "b"}}`)[0].Decode(&pod)
	if diff := cmp.Diff(corev1.PodSpec{Hostname: "b"}, pod.Spec); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAFieldFromANewerReleaseIsIgnored(t *testing.T) {
	var pod corev1.Pod
	if err := mustParse(t, podA+"spec: {warpDrive: true, nodeName: n1}\n")[0].Decode(&pod); err != nil || pod.Spec.NodeName != "n1" {
		t.Errorf("got node %q and %v, want n1", pod.Spec.NodeName, err)
	}
}
