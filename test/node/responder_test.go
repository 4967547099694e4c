//go:build node

package node

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours/responder"
	"github.com/podtide/podtide/internal/sandbox/node"
)

// The pod is not ready until /page exists.
const sleepingApplication = `
apiVersion: podtide.io/v1alpha1
kind: NamespaceSchedule
metadata: {name: default}
spec: {asleepUntil: "2099-01-01T00:00:00Z"}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: site, port: 80, targetPort: site}, {name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations: [{key: ` + node.Taint + `, operator: Exists}]
      containers:
        - name: web
          image: ` + node.BusyboxImage + `
          args: [httpd, -f, -p, "8080"]
          ports: [{name: site, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /page, port: site}, periodSeconds: 1}
`

func TestARequestThroughKubeProxyWakesOnlyItsOwnNamespace(t *testing.T) {
	onRealNodes(t, func(c *cluster) {
		r := c.newRelease("podtide", v1alpha1.DefaultNamespace)
		r.upgrade(slices.Concat([]string{"--install"}, baseValues, []string{
			"--set", "webhook.enabled=false,scheduler.enabled=false,nodes.enabled=false,controllers.replicas=1",
			"--set", "responder.enabled=true,responder.extraArgs={--shutdown-delay=0s}",
		})...)
		r.kubectl("create", "namespace", "other")
		address, form := map[string]string{}, map[string]string{}
		for _, namespace := range []string{tenant, "other"} {
			r.apply(namespace, sleepingApplication)
			address[namespace] = r.kubectl("get", "service/web", "-n", namespace, "-o=jsonpath={.spec.clusterIP}")
			page := r.awaitAnswer(address[namespace], "503", "web is asleep", "Wake "+namespace+" for 2 hours")
			form[namespace] = "podtide-wake=" + regexp.MustCompile(`value="([^"]+)"`).FindStringSubmatch(page)[1]
		}
		_, err := net.DialTimeout("tcp", net.JoinHostPort(address[tenant], "5432"), timeout)
		must(t, same(true, errors.Is(err, syscall.ECONNREFUSED)))

		r.kubectl("delete", "pods", "-n", r.namespace, "-l", v1alpha1.LabelComponent+"=responder")
		// Every request names the other namespace as its Host, and this one has that namespace's form too.
		must(t, mentions(r.awaitAnswer(address[tenant], "web is asleep"), "Wake "+tenant))
		r.eventually("the wrong form ignored", func() error {
			answer, err := r.request(address[tenant], form["other"])
			return errors.Join(err, mentions(answer, "web is asleep"))
		})
		// Otherwise `kubectl exec` below may choose a pod that is still terminating.
		r.eventually("the sleeping pod gone", func() error { return same("", r.kubectl("get", "pods", "-n", tenant, "-o=name")) })
		r.eventually("the button pressed", func() error {
			answer, err := r.request(address[tenant], form[tenant])
			return errors.Join(err, mentions(answer, "503", "web is starting"))
		})
		r.eventually("a pod to make ready", func() error {
			_, err := r.try("", r.Kubectl(), "exec", "-n", tenant, "deployment/web", "--", "busybox", "sh", "-c", "echo hello >/draft")
			return err
		})
		r.awaitAnswer(address[tenant], "web is starting")
		r.kubectl("exec", "-n", tenant, "deployment/web", "--", "busybox", "mv", "/draft", "/page")
		r.awaitExtraSlicesIn("other")
		r.awaitAnswer(address[tenant], "200", "hello")
		r.awaitAnswer(address["other"], "web is asleep")
		must(t, r.containers.missingPermissions())

		r.helm("uninstall", r.name, "-n", r.namespace, timeoutFlag)
		r.awaitExtraSlicesIn("")
	})
}

// request returns the status and the body that a browser gets from a Service. It posts the form, if there is one.
func (r *release) request(address, form string) (string, error) {
	method := http.MethodGet
	if form != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+net.JoinHostPort(address, "80")+"/page", strings.NewReader(form))
	must(r.t, err)
	request.Host = "web.other.svc"
	request.Header = http.Header{"Accept": {"text/html"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%s\n%s", response.Status, body), err
}

func (r *release) awaitAnswer(address string, parts ...string) (answer string) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("the answer %q", parts), func() (err error) {
		answer, err = r.request(address, "")
		return errors.Join(err, mentions(answer, parts...))
	})
	return answer
}

func (r *release) awaitExtraSlicesIn(namespaces string) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("extra EndpointSlices only in %q", namespaces), func() error {
		return same(namespaces, r.kubectl("get", "endpointslices", "-A", "-l", "endpointslice.kubernetes.io/managed-by="+responder.ManagedBy,
			"-o=jsonpath={.items[*].metadata.namespace}"))
	})
}
