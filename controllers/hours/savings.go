package hours

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/internal/hours/podrecord"
	"github.com/podtide/podtide/internal/metrics"
)

var (
	savedNodeHours = promauto.With(ctrlmetrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "podtide_hours_saved_node_hours_total",
		Help: "Node-hours saved, added as each workload wakes: " + podrecord.Method + ".",
	})
	savedMoney = promauto.With(ctrlmetrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "podtide_hours_saved_money_total",
		Help: "What those node-hours would have cost.",
	})

	savingNodes = newGaugeSum("podtide_hours_saving_nodes", "Nodes' worth of pods that are asleep now.")
	savingMoney = newGaugeSum("podtide_hours_saving_per_hour", "What the pods that are asleep now would cost per hour.")
)

// gaugeSum counts in millionths, so that it comes back to exactly zero.
type gaugeSum struct {
	millionths atomic.Int64
	// known stays false in a process that doesn't lead.
	known atomic.Bool
}

func newGaugeSum(name, help string) *gaugeSum {
	s := &gaugeSum{}
	metrics.NewGauge(name, help).Follow(func() (float64, bool) { return float64(s.millionths.Load()) / 1e6, s.known.Load() })
	return s
}

func (s *gaugeSum) replace(from, to float64) {
	s.millionths.Add(int64(math.Round(to*1e6)) - int64(math.Round(from*1e6)))
	s.known.Store(true)
}

func updateSavingsGauges(from, to podrecord.Savings) {
	savingNodes.replace(from.NodeHours, to.NodeHours)
	savingMoney.replace(from.Money, to.Money)
}

// savingsBuffer holds savings on their way into each Schedule's status, so that a morning costs a few writes there and not thousands.
type savingsBuffer struct {
	// timers are the Schedules'.
	timers *timers

	mu      sync.Mutex
	pending map[string]podrecord.Savings
}

func (l *savingsBuffer) add(schedule string, saved podrecord.Savings) {
	savedNodeHours.Add(saved.NodeHours)
	savedMoney.Add(saved.Money)
	l.put(schedule, saved)
}

func (l *savingsBuffer) put(schedule string, saved podrecord.Savings) {
	if schedule == "" || saved == (podrecord.Savings{}) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending == nil {
		l.pending = map[string]podrecord.Savings{}
	}
	l.pending[schedule] = l.pending[schedule].Plus(saved)
	l.timers.requeueNow(ctrl.Request{NamespacedName: client.ObjectKey{Name: schedule}})
}

func (l *savingsBuffer) take(schedule string) podrecord.Savings {
	l.mu.Lock()
	defer l.mu.Unlock()
	saved := l.pending[schedule]
	delete(l.pending, schedule)
	return saved
}
