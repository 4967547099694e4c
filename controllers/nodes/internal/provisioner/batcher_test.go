package provisioner

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
)

func TestBatching(t *testing.T) {
	start := time.Unix(1_000_000, 0)
	at := func(milliseconds int) time.Time { return start.Add(time.Duration(milliseconds) * time.Millisecond) }
	expect := func(t *testing.T, want, got nextRun) {
		t.Helper()
		if want != got {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	t.Run("a plan waits until pods stop coming", func(t *testing.T) {
		b := &batcher{}
		b.addDemand(at(0))
		b.addDemand(at(200))
		expect(t, nextRun{wait: 200 * time.Millisecond}, b.next(at(300)))
		expect(t, nextRun{}, b.next(at(500)))
	})
	t.Run("a batch closes at its maximum duration", func(t *testing.T) {
		b := &batcher{}
		b.addDemand(at(0))
		b.addDemand(at(2990))
		expect(t, nextRun{}, b.next(at(3000)))
	})
	t.Run("a slow full plan has a cooldown and lets pending pods go first, but is never starved", func(t *testing.T) {
		b := &batcher{}
		b.fullPlanDone(at(0), at(1000))
		expect(t, nextRun{wait: 8 * time.Second}, b.next(at(2000)))
		for _, now := range []int{3000, 8000} {
			b.addDemand(at(now - 300))
			expect(t, nextRun{provisionOnly: true}, b.next(at(now)))
		}
		b.addDemand(at(12_700))
		expect(t, nextRun{}, b.next(at(13_000)))
	})
	t.Run("the later batches of a burst are spaced by the cost of a plan, but not the first", func(t *testing.T) {
		for took, spacing := range map[int]int{200: 1000, 1000: 5000, 4000: 10_000} {
			b := &batcher{}
			b.fullPlanDone(at(-took), at(0))
			b.addDemand(at(0))
			expect(t, nextRun{provisionOnly: took > 300}, b.next(at(300)))
			b.addDemand(at(400))
			expect(t, nextRun{wait: at(300 + spacing).Sub(at(700))}, b.next(at(700)))
		}
	})
}

func TestANodeHeartbeatTriggersNoPlan(t *testing.T) {
	report := func(version string, ready corev1.ConditionStatus, at int64) *corev1.Node {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Unix(at, 0)}}
		kubecache.Trim(node)
		return node
	}
	first := report("1", corev1.ConditionTrue, 100)
	if !isHeartbeat(first, report("2", corev1.ConditionTrue, 400)) {
		t.Error("a later heartbeat counts as a change")
	}
	if isHeartbeat(first, report("2", corev1.ConditionFalse, 400)) || isHeartbeat(first, nil) {
		t.Error("a node that fails or is deleted counts as a heartbeat")
	}
}
