//go:build node

package node

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox/node"
)

// The server answers 404 until /page exists, so the Service accepts connections well before it is up.
const server = `
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  tolerations: [{key: ` + node.Taint + `, operator: Exists}]
  containers:
    - {name: web, image: ` + node.BusyboxImage + `, args: [httpd, -f, -p, "8080"]}
`

// The client tries once, so it fails if it is started too early.
const waitingClient = `
apiVersion: v1
kind: Pod
metadata:
  name: client
  annotations: {podtide.io/wait-for: "http://web/page, tcp://web:80, dns://web"}
spec:
  restartPolicy: Never
  tolerations: [{key: ` + node.Taint + `, operator: Exists}]
  containers:
    - name: client
      image: ` + node.BusyboxImage + `
      args: [sh, -c, 'echo $REGION $STAGE && busybox wget -q -O - http://web/page']
      env: [{name: STAGE, value: own}]
`

func TestAPodWaitsForItsServiceAndSeesTheGlobalVariables(t *testing.T) {
	onRealNodes(t, func(c *cluster) {
		r := c.newRelease("podtide", v1alpha1.DefaultNamespace)
		r.kubectl("create", "configmap", "-n", r.namespace, "site", "--from-literal=REGION=north", "--from-literal=STAGE=global")
		r.kubectl("label", "configmap", "-n", r.namespace, "site", v1alpha1.LabelGlobalEnv+"=true")
		r.install()

		r.apply(tenant, waitingClient)
		r.awaitWaiting("waiting for http://web/page", "waiting for tcp://web:80", "waiting for dns://web")
		r.apply(tenant, server)
		r.awaitWaiting("tcp://web:80 is up", "dns://web is up", "404")

		r.kubectl("exec", "-n", tenant, "web", "--", "busybox", "sh", "-c", "echo hello >/draft && busybox mv /draft /page")
		r.eventually("the client finish", func() error {
			if phase := r.clientPod().Status.Phase; phase != corev1.PodSucceeded && phase != corev1.PodFailed {
				return fmt.Errorf("it is %s", phase)
			}
			return nil
		})
		must(t, same("north own\nhello\n", r.kubectl("logs", "-n", tenant, "client", "-c", "client")))
		must(t, same(v1alpha1.Scheduler, r.clientPod().Spec.SchedulerName))
		must(t, r.containers.missingPermissions())
	})
}

func (r *release) clientPod() *corev1.Pod {
	r.t.Helper()
	pod := &corev1.Pod{}
	must(r.t, r.Get(r.t.Context(), client.ObjectKey{Namespace: tenant, Name: "client"}, pod))
	return pod
}

// awaitWaiting waits until podtide-wait has logged those words, and fails if it has let the pod start.
func (r *release) awaitWaiting(words ...string) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("podtide-wait log %q", words), func() error {
		must(r.t, same(corev1.PodPending, r.clientPod().Status.Phase))
		log, err := r.try("", r.Kubectl(), "logs", "-n", tenant, "client", "-c", "podtide-wait")
		if err != nil {
			return err
		}
		return mentions(log, words...)
	})
}
