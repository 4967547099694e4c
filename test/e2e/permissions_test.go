package e2e

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podtide/podtide/internal/sandbox"
)

// clientOf uses the same kubeconfig that a running process was given.
func (c *cluster) clientOf(process string) *kubernetes.Clientset {
	c.t.Helper()
	commandLine, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", c.Process(process).PID()))
	must(c.t, err)
	_, rest, _ := strings.Cut(string(commandLine), "--kubeconfig=")
	path, _, _ := strings.Cut(rest, "\x00")
	kubeconfig, err := os.ReadFile(path)
	must(c.t, err)
	restConfig, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(c.t, err)
	clients, err := kubernetes.NewForConfig(restConfig)
	must(c.t, err)
	return clients
}

func TestPodtideRunsAsItsOwnServiceAccountsWhichAreNotAdmin(t *testing.T) {
	type permission = authorizationv1.ResourceAttributes
	deniedToAll := []permission{
		{Verb: "*", Group: "*", Resource: "*"},
		{Verb: "get", Resource: "secrets", Namespace: "kube-system"},
		{Verb: "create", Resource: "pods", Namespace: "default"},
		{Verb: "delete", Resource: "persistentvolumeclaims", Namespace: "default"},
		{Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "clusterrolebindings"},
	}
	denied := map[string][]permission{
		sandbox.Webhook: append([]permission{
			{Verb: "delete", Resource: "nodes"},
			{Verb: "create", Group: "podtide.io", Resource: "noderequests"},
			{Verb: "patch", Group: "apps", Resource: "deployments", Namespace: "default"},
		}, deniedToAll...),
		sandbox.Controllers: append([]permission{
			{Verb: "get", Resource: "secrets", Namespace: "podtide-system"},
			{Verb: "patch", Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations", Name: "podtide"},
		}, deniedToAll...),
	}
	for process, permissions := range denied {
		t.Run(process, func(t *testing.T) {
			clients := sharedCluster(t).clientOf(process)
			self, err := clients.AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
			must(t, err)
			if got, want := self.Status.UserInfo.Username, "system:serviceaccount:podtide-system:"+process; got != want {
				t.Errorf("it runs as %s, want %s", got, want)
			}
			for _, permission := range permissions {
				review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &permission}}
				answer, err := clients.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
				must(t, err)
				if answer.Status.Allowed {
					t.Errorf("it may %s %s in namespace %q: %s", permission.Verb, permission.Resource, permission.Namespace, answer.Status.Reason)
				}
			}
		})
	}
}

func TestTheHarnessRecognisesARealRefusalInAJSONLog(t *testing.T) {
	_, refusal := sharedCluster(t).clientOf(sandbox.Webhook).CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	var line bytes.Buffer
	slog.New(slog.NewJSONHandler(&line, nil)).Error("list", "err", refusal)

	if !refusedByRBAC.Match(line.Bytes()) {
		t.Errorf("this would not fail a test: %s", &line)
	}
}
