package webhook

import (
	"net/http"
	"strings"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podtide/podtide/internal/mutation/kinds"
	"github.com/podtide/podtide/internal/mutation/policy"
)

func labelling(kind string) func() *policy.Set {
	source := "# METADATA\n# custom: {kinds: [" + kind + "]}\npackage podtide.policies.p\n" + `defaults contains {"metadata": {"labels": {"a": "b"}}}`
	set := must(policy.Compile(policy.Files{Root: "mine", Content: map[string][]byte{"p.rego": []byte(source)}}))
	return func() *policy.Set { return set }
}

func TestAKindThatIsSentAnywayIsChangedOnlyIfItIsAllowed(t *testing.T) {
	h := handlerWith("")
	h.policies = labelling("batch/Job")
	for allowed, want := range map[string]bool{"batch/Job": true, "Service": false} {
		h.allowed = must(kinds.ParseAllowed([]string{allowed}))
		_, got := send(t, h, http.MethodPost, strings.NewReader(review(aJob+`, "operation": "CREATE"`)))
		if patch := string(got.Patch); strings.Contains(patch, "/metadata") != want || strings.Contains(patch, "schedulerName") {
			t.Errorf("with %s allowed, the patch is %s", allowed, patch)
		}
	}
}

func TestAKindIsRegisteredOnceItsCRDExists(t *testing.T) {
	configuration := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: ConfigurationName}, Webhooks: []registrationv1.MutatingWebhook{{Name: "installed"}},
	}
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	mapper, recorded := meta.NewDefaultRESTMapper([]schema.GroupVersion{version}), events.NewFakeRecorder(10)
	updater := &ruleUpdater{
		client: fake.NewClientBuilder().WithObjects(configuration).Build(), mapper: mapper, events: recorded,
		policies: labelling("example.com/Widget"), allowed: must(kinds.ParseAllowed([]string{"example.com/*"})),
	}
	request := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(configuration)}
	for range 2 {
		if must(updater.Reconcile(t.Context(), request)).RequeueAfter == 0 {
			t.Error("a missing kind is not looked for again")
		}
	}
	if len(recorded.Events) != 1 || !strings.Contains(<-recorded.Events, "install its CRD") {
		t.Error("want one Event that names the fix")
	}
	mapper.Add(version.WithKind("Widget"), meta.RESTScopeRoot)
	must(updater.Reconcile(t.Context(), request))
	if err := updater.client.Get(t.Context(), request.NamespacedName, configuration); err != nil || len(configuration.Webhooks) != 2 || configuration.Webhooks[1].Name != clusterWebhook {
		t.Errorf("the webhooks are %+v, and the error is %v", configuration.Webhooks, err)
	}
}
