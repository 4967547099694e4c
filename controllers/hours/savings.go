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
		Help: "Node-hours saved, added as each workload wakes: " + podrecord.SavingsMethod + ".",
	})
	savedMoney = promauto.With(ctrlmetrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "podtide_hours_saved_money_total",
		Help: "What the saved node-hours would have cost.",
	})

	savingNodes = newGaugeSum("podtide_hours_saving_nodes", "The requests of the pods that are asleep now, as a number of nodes.")
	savingMoney = newGaugeSum("podtide_hours_saving_per_hour", "What the pods that are asleep now would cost per hour.")
)

// gaugeSum is a running total. It counts in millionths, so that rounding errors cannot keep it from returning to zero.
type gaugeSum struct {
	millionths atomic.Int64
	// known stays false in a replica that is not the leader.
	known atomic.Bool
}

func newGaugeSum(name, help string) *gaugeSum {
	s := &gaugeSum{}
	metrics.NewGauge(name, help).SetFunc(func() (float64, bool) { return float64(s.millionths.Load()) / 1e6, s.known.Load() })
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

// savingsBuffer batches savings for each Schedule's status, so that waking thousands of workloads takes only a few status writes.
type savingsBuffer struct {
	// timers belongs to the Schedule controller.
	timers *timers

	mu      sync.Mutex
	pending map[string]podrecord.Savings
}

func (b *savingsBuffer) add(schedule string, saved podrecord.Savings) {
	savedNodeHours.Add(saved.NodeHours)
	savedMoney.Add(saved.Money)
	b.put(schedule, saved)
}

func (b *savingsBuffer) put(schedule string, saved podrecord.Savings) {
	if schedule == "" || saved == (podrecord.Savings{}) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending == nil {
		b.pending = map[string]podrecord.Savings{}
	}
	b.pending[schedule] = b.pending[schedule].Plus(saved)
	b.timers.requeueNow(ctrl.Request{NamespacedName: client.ObjectKey{Name: schedule}})
}

func (b *savingsBuffer) take(schedule string) podrecord.Savings {
	b.mu.Lock()
	defer b.mu.Unlock()
	saved := b.pending[schedule]
	delete(b.pending, schedule)
	return saved
}
