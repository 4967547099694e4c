package nodes

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/events"

	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestADryRunTellsOnceWhatItWouldDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAWS(t).ScalingGroup(cloudtest.ScalingGroup{}))
	w.options.DryRun = true
	machines := w.byHand(1)
	w.ready(1)
	w.pendingPod("db", inZone("us-east-1b"))
	nodes, recorder := w.nodes(), events.NewFakeRecorder(100)
	w.process.events = recorder
	p := newPlanning(w.process)
	for range 3 {
		w.now = w.now.Add(time.Minute)
		w.reconcile(p, "")
	}
	close(recorder.Events)
	var told []string
	for event := range recorder.Events {
		told = append(told, strings.Replace(event, nodes[0].Name, "NODE", 1))
	}
	w.same("events", []string{
		`Normal WouldLaunch would launch a m5.large in zone "us-east-1b" at 0.096 an hour: for default/db`,
		"Normal WouldRemove would remove node NODE: empty",
	}, told)
	w.same("requests", 1, len(w.requests()))
	w.same("machines", machines, w.Running())
	w.same("nodes", nodes, w.nodes())
}
