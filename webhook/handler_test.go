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
	"testing/fstest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func handlerWith(rules string) *handler {
	const audited = "apiVersion: v1\nkind: Namespace\nmetadata: {name: audited, labels: {podtide.io/inject: audit}}"
	files := must(manifest.NewReader(must(manifest.Read([]string{"-"}, strings.NewReader(audited)))))
	policies := must(policy.LoadFS(fstest.MapFS{"p.rego": {Data: []byte("package podtide.policies.p\n" + rules)}}, "mine"))
	return &handler{policies: func() *policy.Set { return policies }, facts: facts.FromFiles(files), log: logr.Discard()}
}

func send(t *testing.T, h *handler, method string, body io.Reader) (int, *admissionv1.AdmissionResponse) {
	t.Helper()
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), method, path, body))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || review.TypeMeta != reviewType || review.Response == nil {
		t.Fatalf("the reply %s is no AdmissionReview: %v", recorder.Body, err)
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
		{"a workload is only warned", `deny contains "no"`, aJob + `, "operation": "CREATE"`,
			response{Allowed: true, Warnings: []string{"podtide: this Job's pods will be refused: policy p: no"}}},
		{"an update that keeps the template is not", `deny contains "no"`, aJob + `, "operation": "UPDATE", "oldObject": ` + job, response{Allowed: true}},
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

func TestAMalformedReviewGetsAnErrorReply(t *testing.T) {
	h := handlerWith("")
	huge := review(`"padding": "` + strings.Repeat("x", maxReviewBytes) + `"`)
	for _, test := range []struct {
		method  string
		body    io.Reader
		status  int
		message string
	}{
		{http.MethodGet, nil, 405, "POST"},
		{http.MethodPost, nil, 400, "the body is empty"},
		{http.MethodPost, strings.NewReader(`{"kind": `), 400, "unexpected EOF"},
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

func TestAPodOfTheWrongShapeIsLeftToTheAPIServer(t *testing.T) {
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
