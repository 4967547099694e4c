package nodes

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/events"

	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestADryRunReportsOnceWhatItWouldDo(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAWS(t).ScalingGroup(cloudtest.ScalingGroup{}))
	e.options.DryRun = true
	machines := e.addManually(1)
	e.waitForReady(1)
	e.pendingPod("db", inZone("us-east-1b"))
	nodes, recorder := e.nodes(), events.NewFakeRecorder(100)
	e.deps.recorder.Events = recorder
	p := newControllers(e.options, e.deps).provisioner
	for range 3 {
		e.now = e.now.Add(time.Minute)
		e.reconcile(p, "")
	}
	close(recorder.Events)
	var reported []string
	for event := range recorder.Events {
		reported = append(reported, strings.Replace(event, nodes[0].Name, "NODE", 1))
	}
	e.same("events", []string{
		`Normal WouldLaunch would launch a m5.large in zone "us-east-1b" at $0.10 an hour: for default/db`,
		"Normal WouldRemove would remove node NODE: empty",
	}, reported)
	e.same("requests", 1, len(e.requests()))
	e.same("machines", machines, e.Running())
	e.same("nodes", nodes, e.nodes())
}
