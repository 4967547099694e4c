package simulation

import (
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/bench/scaling"
)

// removalDelay is charged for each node that any autoscaler removes, since the benchmark shortens the waiting periods.
// It is the ten minutes for which a node must be unneeded, and five to drain and terminate it.
const removalDelay = 15 * time.Minute

// Result adds up a week. Each phase counts as often as it happens.
type Result struct {
	// Bill is in node-hours and dollars. RemovalCost is the part of it that is charged for removing nodes.
	Bill        scaling.Fleet
	RemovalCost float64
	// Oracle is the cost if every phase ran on the machines of a fresh plan.
	Oracle  float64
	Evicted int
	// Unsettled counts the phases in which the autoscaler was stopped before it had finished.
	Unsettled int
	// Started are the pods that phases add. Woken and NewAtOpening are those that one morning adds.
	Started, Woken, NewAtOpening Starts
}

func (r *Result) add(o outcome) {
	r.Bill.Add(o.kept, o.hours)
	r.Bill.Add(o.removed, o.times*removalDelay.Hours())
	r.RemovalCost += o.removed.Cost * o.times * removalDelay.Hours()
	r.Oracle += o.oracle * o.hours
	r.Evicted += int(o.times) * o.evicted
	r.Started = append(r.Started, slices.Repeat(o.started, int(o.times))...)
	if o.settling.Capped {
		r.Unsettled++
	}
	for _, pod := range o.started {
		if pod.woken {
			r.Woken = append(r.Woken, pod)
		} else if o.phase == morning {
			r.NewAtOpening = append(r.NewAtOpening, pod)
		}
	}
}

// outcome is the result of one phase.
type outcome struct {
	phase
	kept, removed            scaling.Fleet
	oracle                   float64
	pods, evicted, preempted int
	started                  Starts
	settling                 scaling.Settling
}

func (o outcome) log(setup string) {
	fmt.Fprintf(os.Stderr, "%-28s %s %-7s %3d pods on %2.0f nodes at %6.3f an hour (GPUs %.3f, oracle %.3f); %2.0f removed at %.3f, %3d evicted, %d preempted, %3d started (%d cold) in %s; %s; load average %s\n",
		setup, o.starts.Format("Mon"), o.name, o.pods, o.kept.Nodes, o.kept.Cost, o.kept.GPUCost, o.oracle, o.removed.Nodes, o.removed.Cost,
		o.evicted, o.preempted, len(o.started), o.started.Cold(), o.started.Times(), o.settling, rig.LoadAverage())
}

// Starts are pods that a phase added.
type Starts []start

type start struct {
	// seconds is the time from the phase's start until the pod was bound.
	seconds     float64
	cold, woken bool
}

func secondsToBound(pod *corev1.Pod, began time.Time) float64 {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			// A timestamp has whole seconds, so the middle of that second is taken.
			return max(0, condition.LastTransitionTime.Sub(began).Seconds()+0.5)
		}
	}
	return 0
}

// Cold counts the pods that waited for a machine: those bound to a node that their phase did not begin with.
func (s Starts) Cold() (count int) {
	for _, pod := range s {
		if pod.cold {
			count++
		}
	}
	return count
}

// Times gives the median and the 95th percentile of the time to bound.
func (s Starts) Times() string {
	if len(s) == 0 {
		return "-"
	}
	seconds := make([]float64, len(s))
	for i, pod := range s {
		seconds[i] = pod.seconds
	}
	slices.Sort(seconds)
	return fmt.Sprintf("%.0f s, %.0f s", seconds[len(s)/2], seconds[len(s)*95/100])
}
