// Package metrics holds the kinds of metric that the Prometheus client lacks. Every component is linked into
// one program, so its invariant is that a gauge is absent, and never a false zero, in a process that doesn't know its value.
package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Gauge has no labels, and is absent until it is told its value.
type Gauge struct {
	desc *prometheus.Desc
	read atomic.Pointer[func() (float64, bool)]
}

// NewGauge registers a Gauge.
func NewGauge(name, help string) *Gauge {
	g := &Gauge{desc: prometheus.NewDesc(name, help, nil, nil)}
	metrics.Registry.MustRegister(g)
	return g
}

// Set gives the gauge a value.
func (g *Gauge) Set(value float64) { g.Follow(func() (float64, bool) { return value, true }) }

// Follow has each scrape call read, which must not block.
func (g *Gauge) Follow(read func() (value float64, known bool)) { g.read.Store(&read) }

// Describe is part of prometheus.Collector.
func (g *Gauge) Describe(descs chan<- *prometheus.Desc) { descs <- g.desc }

// Collect is part of prometheus.Collector.
func (g *Gauge) Collect(out chan<- prometheus.Metric) {
	if read := g.read.Load(); read != nil {
		if value, known := (*read)(); known {
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value)
		}
	}
}

// Board is a set of gauges that are replaced all at once. A scrape that came between a Reset and
// the next Set would find a series missing, and restart the clock of its alert.
type Board struct {
	descs  []*prometheus.Desc
	posted atomic.Pointer[Readings]
}

// Readings are a Board's series. Each may be added once.
type Readings []prometheus.Metric

// Add adds one series.
func (r *Readings) Add(gauge *prometheus.Desc, value float64, labels ...string) {
	*r = append(*r, prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...))
}

// NewBoard registers a Board.
func NewBoard(gauges ...*prometheus.Desc) *Board {
	b := &Board{descs: gauges}
	b.Post(nil)
	metrics.Registry.MustRegister(b)
	return b
}

// Post replaces every series.
func (b *Board) Post(readings Readings) { b.posted.Store(&readings) }

// Describe is part of prometheus.Collector.
func (b *Board) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range b.descs {
		descs <- desc
	}
}

// Collect is part of prometheus.Collector.
func (b *Board) Collect(out chan<- prometheus.Metric) {
	for _, metric := range *b.posted.Load() {
		out <- metric
	}
}

// Prune deletes the series whose value for a label is not one to keep.
func Prune(vector *prometheus.MetricVec, label string, keep func(value string) bool) {
	all := make(chan prometheus.Metric)
	go func() {
		defer close(all)
		vector.Collect(all)
	}()
	gone := map[string]bool{}
	for metric := range all {
		var series dto.Metric
		_ = metric.Write(&series) // The client's own metrics always encode.
		for _, pair := range series.GetLabel() {
			if pair.GetName() == label && !keep(pair.GetValue()) {
				gone[pair.GetValue()] = true
			}
		}
	}
	for value := range gone {
		vector.DeletePartialMatch(prometheus.Labels{label: value})
	}
}

// Is spells a truth as a gauge's value.
func Is(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
