package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func factsFrom(manifests string) *facts.Source {
	return facts.FromFiles(must(manifest.NewReader(must(manifest.Read([]string{"-"}, strings.NewReader(manifests))))))
}

func handlerWith(rules string) *handler {
	const audited = "apiVersion: v1\nkind: Namespace\nmetadata: {name: audited, labels: {podtide.io/inject: audit}}"
	policies := must(policy.Compile(policy.Files{Root: "mine", Content: map[string][]byte{"p.rego": []byte("package podtide.policies.p\n" + rules)}}))
	return &handler{policies: func() *policy.Set { return policies }, facts: factsFrom(audited), log: logr.Discard()}
}

func send(t *testing.T, h *handler, method string, body io.Reader) (int, *admissionv1.AdmissionResponse) {
	t.Helper()
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), method, path, body))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || review.TypeMeta != reviewType || review.Response == nil {
		t.Fatalf("the reply %s is not an AdmissionReview: %v", recorder.Body, err)
	}
	return recorder.Code, review.Response
}

func review(request string) string {
	return `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {` + request + `}}`
}

const (
	podSpec = `"spec": {"containers": [{"name": "app", "image": "app"}]}`
	aPod    = `"uid": "u", "kind": {"version": "v1", "kind": "Pod"}, "userInfo": {"username": "ci"},
		"object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "app-"}, ` + podSpec + `}`
	job  = `{"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {` + podSpec + `}}}`
	aJob = `"uid": "u", "namespace": "shop", "kind": {"group": "batch", "version": "v1", "kind": "Job"}, "object": ` + job
)

func TestReplies(t *testing.T) {
	type response = admissionv1.AdmissionResponse
	for _, test := range []struct {
		name, rules, request string
		want                 response
	}{
		{"a new pod is patched", `warn contains sprintf("from\n%s", [input.request.userInfo.username])`, aPod + `, "namespace": "shop", "operation": "CREATE"`,
			response{Allowed: true, Warnings: []string{"podtide: policy p: from ci"}, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(
				`[{"op":"add","path":"/spec/schedulerName","value":"podtide-scheduler"},` +
					`{"op":"add","path":"/metadata/annotations","value":{"podtide.io/applied":"scheduler"}}]`)}},
		{"a denied pod is refused", `deny contains "no"`, aPod + `, "namespace": "shop", "operation": "CREATE"`,
			response{Result: &metav1.Status{Status: "Failure", Code: 403, Reason: "Forbidden", Message: "policy p: no"}}},
		{"audit is recorded", ``, aPod + `, "namespace": "audited", "operation": "CREATE"`,
			response{Allowed: true, AuditAnnotations: map[string]string{"audited": "scheduler", "would": "policy scheduler would change spec.schedulerName"},
				Warnings: []string{"podtide: audit: policy scheduler would change spec.schedulerName"}}},
		{"a pod's update is left alone", `deny contains "no"`, aPod + `, "namespace": "shop", "operation": "UPDATE"`, response{Allowed: true}},
		{"a deletion is left alone", `deny contains "no"`, `"uid": "u", "operation": "DELETE", "oldObject": ` + job, response{Allowed: true}},
		{"a workload only gets a warning", `deny contains "no"`, aJob + `, "operation": "CREATE"`,
			response{Allowed: true, Warnings: []string{"podtide: this Job's pods will be refused: policy p: no"}}},
		{"an update that keeps the template gets no warning", `deny contains "no"`, aJob + `, "operation": "UPDATE", "oldObject": ` + job, response{Allowed: true}},
	} {
		t.Run(test.name, func(t *testing.T) {
			status, got := send(t, handlerWith(test.rules), http.MethodPost, strings.NewReader(review(test.request)))
			test.want.UID = "u"
			if diff := cmp.Diff(&test.want, got); status != http.StatusOK || diff != "" {
				t.Errorf("status %d (-want +got):\n%s", status, diff)
			}
		})
	}
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	const numbers = `[9007199254740993,123456789012345678901234567890,0.1000000000000000055,1.50,1e400]`
	h := handlerWith(`defaults contains {"spec": {"copy": input.object.spec.numbers}}`)
	pod := strings.Replace(aPod, `"spec": {`, `"spec": {"numbers": `+numbers+`, `, 1)
	_, got := send(t, h, http.MethodPost, strings.NewReader(review(pod+`, "namespace": "shop", "operation": "CREATE"`)))
	if !strings.Contains(string(got.Patch), `"path":"/spec/copy","value":`+numbers) {
		t.Errorf("got the patch %s and the warnings %q, want a copy of %s", got.Patch, got.Warnings, numbers)
	}
}

func TestADryRunCreatesNoMirror(t *testing.T) {
	const global = `{apiVersion: v1, kind: ConfigMap, metadata: {name: logs, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}}`
	for dryRun, want := range map[string]int{``: 1, `, "dryRun": false`: 1, `, "dryRun": true`: 0} {
		h, cluster := handlerWith(""), fake.NewFakeClient()
		h.facts, h.mirrors = factsFrom("---\n"+global), cluster
		send(t, h, http.MethodPost, strings.NewReader(review(aPod+`, "namespace": "shop", "operation": "CREATE"`+dryRun)))
		var mirrors corev1.ConfigMapList
		if err := cluster.List(t.Context(), &mirrors); err != nil || len(mirrors.Items) != want {
			t.Errorf("with %q there are %d mirrors, want %d; error %v", dryRun, len(mirrors.Items), want, err)
		}
	}
}

func TestAMalformedReviewGetsAnErrorReply(t *testing.T) {
	h := handlerWith("")
	deep := review(`"uid": "u", "object": {"a": ` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + `}`)
	huge := review(`"padding": "` + strings.Repeat("x", maxReviewBytes) + `"`)
	for _, test := range []struct {
		method  string
		body    io.Reader
		status  int
		message string
	}{
		{http.MethodGet, nil, 405, "POST"},
		{http.MethodPost, nil, 400, "the body is empty"},
		{http.MethodPost, strings.NewReader(`{"kind": `), 400, "unexpected end of JSON input"},
		{http.MethodPost, strings.NewReader(`[]`), 400, "unexpected JSON array"},
		{http.MethodPost, strings.NewReader(review(`"uid": 7`)), 400, "unexpected JSON number"},
		{http.MethodPost, strings.NewReader(review(`"UID": "u"`)), 400, "request.uid is missing"},
		{http.MethodPost, strings.NewReader(review(`"uid": "u", "operation": "UPDATE", "object": null`)), 400, "request.object is missing"},
		{http.MethodPost, strings.NewReader(review(`"uid": "u", "oldObject": 1`)), 400, "request.oldObject is not a JSON object"},
		{http.MethodPost, strings.NewReader(deep), 400, "exceeded max depth"},
		{http.MethodPost, strings.NewReader(`null`), 400, "apiVersion and kind must be"},
		{http.MethodPost, strings.NewReader(review(``)), 400, "request.uid is missing"},
		{http.MethodPost, strings.NewReader(review(`"uid": "u", "operation": "CREATE"`)), 400, "request.object is missing"},
		{http.MethodPost, strings.NewReader(review(`"uid": "u", "object": []`)), 400, "request.object"},
		{http.MethodPost, strings.NewReader(huge), 413, "limit of 7 MiB"},
		{http.MethodPost, io.MultiReader(strings.NewReader(huge)), 413, "limit of 7 MiB"}, // Its length isn't declared.
	} {
		status, got := send(t, h, test.method, test.body)
		if status != test.status || got.Allowed || got.Result == nil || !strings.Contains(got.Result.Message, test.message) {
			t.Errorf("got %d %+v, want %d and %q", status, got, test.status, test.message)
		}
	}
}

func TestAMalformedPodIsLeftToTheAPIServer(t *testing.T) {
	h := handlerWith(`overrides contains {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}`)
	for _, pod := range []string{`"spec": 1`, `"metadata": [], "spec": {"containers": [null, 1, {"name": {}}], "tolerations": {}, "volumes": [[]]}`} {
		status, got := send(t, h, http.MethodPost, strings.NewReader(review(`"uid": "u", "namespace": "shop", "operation": "CREATE",
			"kind": {"version": "v1", "kind": "Pod"}, "object": {"apiVersion": "v1", "kind": "Pod", `+pod+`}`)))
		if status != http.StatusOK || !got.Allowed {
			t.Errorf("%s: got %d %+v", pod, status, got)
		}
	}
}

type unreachable struct{ client.Reader }

func (unreachable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("no answer")
}

func TestPodtidesOwnFailureIsLeftToTheFailurePolicy(t *testing.T) {
	h := handlerWith("")
	h.facts = facts.FromCluster(unreachable{}, unreachable{}, "podtide-system", time.Now)
	if status, got := send(t, h, http.MethodPost, strings.NewReader(review(aPod+`, "namespace": "shop", "operation": "CREATE"`))); status != 500 {
		t.Errorf("got %d %+v, want an HTTP error", status, got)
	}
}
