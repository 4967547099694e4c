package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEveryProcessOfASandboxListensOnLoopbackOnly(t *testing.T) {
	c := sharedCluster(t)
	// Each row is: slot, local address, remote address, state, ..., inode in the tenth column.
	listeners := map[string]string{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		rows, _ := os.ReadFile(table) // There is no second table without IPv6.
		for row := range strings.Lines(string(rows)) {
			if columns := strings.Fields(row); columns[3] == "0A" {
				listeners["socket:["+columns[9]+"]"] = columns[1]
			}
		}
	}
	for _, process := range c.Processes() {
		descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", process.PID()))
		must(t, err)
		var addresses []string
		for _, descriptor := range descriptors {
			if socket, _ := os.Readlink(descriptor); listeners[socket] != "" {
				addresses = append(addresses, listeners[socket])
			}
		}
		if len(addresses) == 0 || slices.ContainsFunc(addresses, func(address string) bool { return !strings.HasPrefix(address, "0100007F:") }) {
			t.Errorf("%s listens on %q, want only 127.0.0.1, which the kernel writes as 0100007F", process.Name(), addresses)
		}
	}
}

func TestTheAPIServerOfASandboxDialsNoNode(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	var dialled atomic.Bool
	kubelet := httptest.NewUnstartedServer(http.NotFoundHandler())
	kubelet.Config.ConnState = func(net.Conn, http.ConnState) { dialled.Store(true) }
	kubelet.StartTLS()
	defer kubelet.Close()
	must(t, c.Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n1"},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)}},
		},
	}))
	c.apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: n1, containers: [{name: web, image: web}]}}`)

	output, _ := c.tryKubectl("", "logs", "web")

	if dialled.Load() || !strings.Contains(output, "the-sandbox-has-no-kubelets") {
		t.Errorf("the node's address was dialled: %t; kubectl logs said: %s", dialled.Load(), output)
	}
}

func TestEveryProcessOfASandboxCanBeRestartedAndTheClusterSurvives(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	namespace := c.namespace(nil)

	// Restarting them one at a time would race the leaders, which exit if the API server is down for long.
	for _, process := range slices.Backward(c.Processes()) {
		must(t, process.Stop())
		if pid := process.PID(); pid != 0 {
			t.Fatalf("%s still runs as process %d", process.Name(), pid)
		}
	}
	for _, process := range c.Processes() {
		must(t, process.Start(t.Context()))
	}

	c.apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: web}]}}`, "-n", namespace)
	c.waitForEvent(namespace, "web", "FailedScheduling")
}
