package nodes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
)

func TestPacing(t *testing.T) {
	start := time.Unix(1_000_000, 0)
	at := func(milliseconds int) time.Time { return start.Add(time.Duration(milliseconds) * time.Millisecond) }
	expect := func(t *testing.T, want, got turn) {
		t.Helper()
		if want != got {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	t.Run("a plan waits until pods stop coming", func(t *testing.T) {
		p := &pace{}
		p.noteDemand(at(0))
		p.noteDemand(at(200))
		expect(t, turn{wait: 200 * time.Millisecond}, p.next(at(300)))
		expect(t, turn{}, p.next(at(500)))
	})
	t.Run("but not for ever", func(t *testing.T) {
		p := &pace{}
		p.noteDemand(at(0))
		p.noteDemand(at(2990))
		expect(t, turn{}, p.next(at(3000)))
	})
	t.Run("where a whole plan is slow, it rests, pods go ahead of it, and it is never starved", func(t *testing.T) {
		p := &pace{}
		p.planned(at(0), at(1000))
		expect(t, turn{wait: 8 * time.Second}, p.next(at(2000)))
		for _, now := range []int{3000, 6000, 9000} {
			p.noteDemand(at(now - 300))
			expect(t, turn{supplyOnly: true}, p.next(at(now)))
		}
		p.noteDemand(at(11_700))
		expect(t, turn{}, p.next(at(12_000)))
	})
}

func TestAReportThatSaysNothingNewBringsOnNoPlan(t *testing.T) {
	report := func(version string, ready corev1.ConditionStatus, at int64) *corev1.Node {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Unix(at, 0)}}
		kubecache.Trim(node)
		return node
	}
	first := report("1", corev1.ConditionTrue, 100)
	if !isHeartbeat(first, report("2", corev1.ConditionTrue, 400)) {
		t.Error("a later heartbeat counts as news")
	}
	if isHeartbeat(first, report("2", corev1.ConditionFalse, 400)) || isHeartbeat(first, nil) {
		t.Error("a node that fails or goes counts as a heartbeat")
	}
}
