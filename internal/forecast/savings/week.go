package savings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/text"
)

// week holds the states that the cluster is in during a week. In the first, every workload is awake.
type week []phase

// phase is a state of the cluster, and the share of the week that it lasts.
type phase struct {
	cluster
	share    float64
	sleeping sets.Set[podName]
}

// weekCost is the average cost per hour.
func (e *estimator) weekCost(w week) (cost float64) {
	for _, p := range w {
		cost += p.share * e.cost(p.cluster)
	}
	return cost
}

// change returns the week with each phase changed.
func (w week) change(change func(cluster) cluster) week {
	w = slices.Clone(w)
	for i := range w {
		w[i].cluster = change(w[i].cluster)
	}
	return w
}

// maxSleepingPhases bounds the number of plans in a cluster with many Schedules.
const maxSleepingPhases = 4

// simulateWeek puts the cluster to sleep and wakes it again, since the pods that wake are packed afresh. It plans the sets of
// sleeping pods that last longest. Any other period gets the smallest phase in which all of its pods run.
func (e *estimator) simulateWeek(awake cluster, t *timetable) week {
	type stretch struct {
		spans    []forecast.Span
		share    float64
		sleeping sets.Set[podName]
	}
	var stretches []*stretch
	byCounts := map[string]*stretch{}
	for span, counts := range t.Periods() {
		key := fmt.Sprint(counts)
		if byCounts[key] == nil {
			byCounts[key] = &stretch{sleeping: t.sleeping(counts)}
			stretches = append(stretches, byCounts[key])
		}
		s := byCounts[key]
		s.spans, s.share = append(s.spans, span), s.share+float64(span.Duration())/float64(t.Duration())
	}
	slices.SortStableFunc(stretches, func(a, b *stretch) int { return cmp.Compare(b.share, a.share) })

	w := week{{cluster: awake}}
	for _, s := range stretches {
		if len(s.sleeping) == 0 || slices.ContainsFunc(w, func(p phase) bool { return p.sleeping.Equal(s.sleeping) }) {
			continue
		}
		if len(w) > maxSleepingPhases {
			e.assume("Only the %d longest combinations of sleeping workloads are planned. At other times some of them count as awake.", maxSleepingPhases)
			break
		}
		asleep, woken := e.sleepAndWake(w[0].cluster, s.sleeping)
		if w = append(w, phase{cluster: asleep, sleeping: s.sleeping}); len(w) == 2 {
			w[0].cluster = woken
		}
	}
	for _, s := range stretches {
		best := &w[0]
		for i := range w {
			if s.sleeping.IsSuperset(w[i].sleeping) && len(w[i].sleeping) > len(best.sleeping) {
				best = &w[i]
			}
		}
		best.share += s.share
		period := forecast.WeekPeriod{Nodes: len(best.Nodes), CostPerHour: math.Round(e.cost(best.cluster)*1e6) / 1e6, Unschedulable: len(best.pending())}
		for _, period.Span = range s.spans {
			e.report.Week = append(e.report.Week, period)
		}
	}
	if len(e.cannotWake) > 0 {
		names := sets.New[string]()
		for pod := range e.cannotWake {
			names.Insert(pod.namespace + "/" + pod.name)
		}
		e.warn("no group could launch a node for %s after a night's sleep (%s), so they count as always on; label their workloads %s=%s, or check their selectors and volumes",
			text.Count(len(names), "pod"), text.List(sets.List(names)), v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways)
	}
	slices.SortFunc(e.report.Week, func(a, b forecast.WeekPeriod) int { return a.From.Compare(b.From) })
	return w
}

// sleepAndWake returns the cluster with those pods stopped, and with them started again. A pod that would get no node in the
// morning is left running, since otherwise its node would pass for a saving.
func (e *estimator) sleepAndWake(awake cluster, sleeping sets.Set[podName]) (asleep, woken cluster) {
	const maxAttempts = 3
	sleeping = sleeping.Difference(e.cannotWake)
	for range maxAttempts {
		rest, stopped := awake.without(func(pod *corev1.Pod) bool { return sleeping.Has(nameOf(pod)) })
		asleep = e.settle(rest)
		woken = e.settle(asleep.with(stopped))
		stuck := slices.DeleteFunc(woken.pending(), func(pod *corev1.Pod) bool { return !sleeping.Has(nameOf(pod)) })
		if len(stuck) == 0 {
			return asleep, woken
		}
		for _, pod := range stuck {
			e.cannotWake.Insert(nameOf(pod))
			sleeping.Delete(nameOf(pod))
		}
	}
	return awake, awake
}
