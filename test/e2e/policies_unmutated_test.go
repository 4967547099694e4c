package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/sandbox"
)

func TestUnmutatedPodsAreFoundAndTheStuckOnesReplaced(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	namespace := c.namespace(admissionLabels("enabled"))
	pods := func(selector string) string {
		return c.kubectl("-n", namespace, "get", "pods", "-l", selector, `-o=jsonpath={range .items[*]}applied={.metadata.annotations.podtide\.io/applied};{end}`)
	}
	must(t, c.Process(sandbox.Webhook).Stop())
	c.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: train}
spec:
  replicas: 2
  selector: {matchLabels: {app: train}}
  template:
    metadata: {labels: {app: train}}
    spec: {containers: [{name: train, image: train, resources: {limits: {nvidia.com/gpu: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: bare, labels: {app: bare}}
spec: {containers: [{name: train, image: train, resources: {limits: {nvidia.com/gpu: 1}}}]}
`, "-n", namespace)
	c.kubectl("-n", namespace, "run", "plain", "--image=app")
	c.kubectl("-n", namespace, "run", "opted-out", "--image=app", "--labels=podtide.io/inject=disabled")
	waitForPods := func(want string) {
		c.eventually("the Deployment's pods", func() error {
			if got := pods("app=train"); got != strings.Repeat(want, 2) {
				return errors.New(got)
			}
			return nil
		})
	}
	waitForPods("applied=;")

	must(t, c.RestartWebhook(t.Context(), "--missed-pods-interval=300ms"))
	c.waitForStatus("Pods that the webhook missed: 4, of which 3 stuck")
	if got := c.metric(sandbox.Webhook, "podtide_missed_pods"); got != 4 {
		t.Errorf("the metric counts %g pods", got)
	}
	must(t, mentions(c.command("explain", "pod", "bare", "-n", namespace), "the pod missed the webhook"))

	must(t, c.RestartWebhook(t.Context(), "--missed-pods-interval=300ms", "--replace-missed-pods"))
	waitForPods("applied=gpu,scheduler;")
	c.waitForStatus("Pods that the webhook missed: 2, of which 1 stuck")
	must(t, mentions(c.command("status"), namespace+"/bare"))
}
