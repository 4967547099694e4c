package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/text"
)

// The circuit breaker for launches. With these figures a pod that can never run gets
// at most 5 machines in 10 minutes and 15 in a day, however many groups would take it.
const (
	// failuresToTrip leaves room for a bad machine or two.
	failuresToTrip = 3
	firstBackoff   = 4 * time.Minute
	longestBackoff = 6 * time.Hour
	// After a back-off one machine is tried. Launches resume once it has served for trialLasts.
	trialLasts = time.Minute
	// The failures are forgotten once a later machine has served for recoveredAfter, or forgottenAfter the last.
	recoveredAfter = 10 * time.Minute
	forgottenAfter = 24 * time.Hour
	// mostBackoffs bounds a group's status. Further workloads share one record.
	mostBackoffs   = 500
	otherWorkloads = "other workloads"

	codeBackoff = "launch-backoff"
)

// breaker is one workload's failures, by group.
type breaker map[*group]*v1alpha1.LaunchBackoff

// heldBack is what stands behind the Needs of pods that some groups may not launch for.
type heldBack struct {
	needs   *scheduling.Needs
	reasons map[*group]plan.Reason
}

// backOff counts the machines that did not help, and keeps their workloads' pods off new ones.
// unplaced are the pods that no existing or starting node has room for.
func (s *state) backOff(unplaced []*scheduling.Pod) {
	s.readBreakers()
	machines := s.launchedMachines()
	s.countFailures(machines, unplaced)
	if len(s.breakers) == 0 {
		return
	}
	// Machines that were launched since a workload's last failure, and that the cloud has not refused.
	trials := map[*v1alpha1.LaunchBackoff][]launched{}
	for _, m := range machines {
		for _, workload := range m.Spec.Workloads {
			key := s.breakerKey(workload)
			if record := s.breakers[key][m.group]; record != nil && m.number > record.CountedUpTo && m.node != nil && m.node.stage != leaving {
				trials[record] = append(trials[record], m)
			}
		}
	}
	waiting, all := s.byBreaker(unplaced), s.byBreaker(slices.Concat(s.live, s.spare))
	for _, key := range slices.Sorted(maps.Keys(s.breakers)) {
		b := s.breakers[key]
		maps.DeleteFunc(b, func(_ *group, record *v1alpha1.LaunchBackoff) bool {
			return s.anyServed(trials[record], key, recoveredAfter)
		})
		s.applyBreaker(key, trials, waiting[key], all[key])
		for g, record := range b {
			g.backoffs = append(g.backoffs, *record)
		}
	}
}

func (s *state) readBreakers() {
	s.breakers = map[string]breaker{}
	for _, g := range s.groups {
		for _, record := range g.Status.Backoffs {
			// A time that was written before the clock was set back would hold launches until it had caught up.
			record.LastFailure.Time, record.RetryAfter = plan.NotAfter(record.LastFailure.Time, s.now.Truncate(time.Second)), nil
			if record.ObservedGeneration == g.Generation && s.now.Sub(record.LastFailure.Time) < forgottenAfter {
				s.storeBackoff(g, record)
			}
		}
	}
}

func (s *state) storeBackoff(g *group, record v1alpha1.LaunchBackoff) {
	if s.breakers[record.Workload] == nil {
		s.breakers[record.Workload] = breaker{}
	}
	s.breakers[record.Workload][g] = &record
}

func (s *state) breakerKey(workload string) string {
	if s.breakers[workload] == nil && len(s.breakers) >= mostBackoffs {
		return otherWorkloads
	}
	return workload
}

func (s *state) byBreaker(pods []*scheduling.Pod) map[string][]*scheduling.Pod {
	found := map[string][]*scheduling.Pod{}
	for _, pod := range pods {
		if key := s.breakerKey(workloadOf(pod)); s.breakers[key] != nil && !podutil.IsOwnedByNode(pod.Pod) {
			found[key] = append(found[key], pod)
		}
	}
	return found
}

func (s *state) countFailures(machines []launched, unplaced []*scheduling.Pod) {
	const longestMessage = 500
	e := &evidence{state: s, machines: machines, unplaced: unplaced}
	for _, m := range machines {
		cause := s.whyUnused(m)
		for _, workload := range m.Spec.Workloads {
			key := s.breakerKey(workload)
			last := cmp.Or(s.breakers[key][m.group], &v1alpha1.LaunchBackoff{})
			if m.number <= last.CountedUpTo {
				continue
			}
			if message := cmp.Or(cause, e.whyFailed(m, workload)); message != "" {
				s.storeBackoff(m.group, v1alpha1.LaunchBackoff{
					Workload: key, Failures: last.Failures + 1, LastFailure: metav1.NewTime(s.now.Truncate(time.Second)),
					Message: text.Truncate(message, longestMessage), CountedUpTo: m.group.newestLaunch, ObservedGeneration: m.group.Generation,
				})
			}
		}
	}
}

func (s *state) anyServed(machines []launched, workload string, atLeast time.Duration) bool {
	return slices.ContainsFunc(machines, func(m launched) bool { return s.hasServed(m, workload, atLeast) })
}

// retryAfter is when the group may launch for the workload again, or zero if the failures do not hold it back.
// The group that has failed most waits longest, and one that has not failed least, so that each gets its turn.
// Failures in one group alone hold back no other.
func (b breaker) retryAfter(g *group) (at time.Time, failures int32, last *v1alpha1.LaunchBackoff) {
	var worst int32
	for _, record := range b {
		failures, worst = failures+record.Failures, max(worst, record.Failures)
		if last == nil || cmp.Or(record.LastFailure.Compare(last.LastFailure.Time), cmp.Compare(record.Message, last.Message)) > 0 {
			last = record
		}
	}
	doublings := failures - failuresToTrip
	switch own := b[g]; {
	case own == nil:
		doublings = min(doublings, failures-worst-1)
	case own.Failures < worst:
		doublings = min(doublings, failures-worst)
	}
	//chaos:guard launches that do not help are backed off
	if doublings < 0 {
		return time.Time{}, failures, last
	}
	const mostDoublings = 10
	return last.LastFailure.Add(min(firstBackoff<<min(doublings, mostDoublings), longestBackoff)), failures, last
}

// applyBreaker closes groups to the workload's pods. Once a wait is over, the group opens to one waiting pod.
func (s *state) applyBreaker(key string, trials map[*v1alpha1.LaunchBackoff][]launched, waiting, all []*scheduling.Pod) {
	b := s.breakers[key]
	toAll, toMost := map[*group]plan.Reason{}, map[*group]plan.Reason{}
	var tried *scheduling.Pod
	for _, g := range s.groups {
		own := b[g]
		at, failures, last := b.retryAfter(g)
		if at.IsZero() || s.anyServed(trials[own], key, trialLasts) {
			continue
		}
		what := fmt.Sprintf("%d launches for %s did not run its pods; last failure: %s", failures, key, last.Message)
		onTrial := because(codeBackoff, "group %s is testing one machine before it launches more, because %s", g.Name, what)
		switch {
		case at.After(s.now):
			s.lookAgainAt(at)
			toAll[g] = because(codeBackoff, "group %s is backing off and launches no machine for it until %s, because %s", g.Name, timestamp(at), what)
			toMost[g] = toAll[g]
		case len(trials[own]) > 0:
			toAll[g], toMost[g] = onTrial, onTrial
		case own != nil && len(waiting) > 0:
			// It starts at another pod each time, in case only one of them is at fault.
			at := firstFrom(int(failures)%len(waiting), len(waiting), func(i int) bool { return s.canLaunchFor(waiting[i], g) })
			if toMost[g] = onTrial; at >= 0 && tried == nil {
				tried = waiting[at]
			}
		}
		if own != nil {
			own.RetryAfter = new(metav1.NewTime(at))
			if _, closed := toMost[g]; closed && len(all) > 0 {
				g.backingOff = append(g.backingOff, what)
			}
		}
	}
	rest, _ := partition(all, func(pod *scheduling.Pod) bool { return pod != tried })
	s.holdBack(rest, toMost)
	if tried != nil {
		s.holdBack([]*scheduling.Pod{tried}, toAll)
	}
}

func (s *state) canLaunchFor(pod *scheduling.Pod, g *group) bool {
	return slices.ContainsFunc(s.allOffers(), func(o *offer) bool {
		return o.group == g && !g.Spec.Paused && o.failure == nil && s.cluster.Fits(pod, o.template) && s.budgets.afford(o)
	})
}

// holdBack keeps the pods off the groups' future nodes. They may still go on any node that exists.
func (s *state) holdBack(pods []*scheduling.Pod, reasons map[*group]plan.Reason) {
	if len(pods) == 0 || len(reasons) == 0 {
		return
	}
	var closed []*scheduling.Node
	for _, o := range s.allOffers() {
		if _, isClosed := reasons[o.group]; isClosed {
			closed = append(closed, o.template)
		}
	}
	narrowed := map[*scheduling.Needs]*scheduling.Needs{}
	for _, pod := range pods {
		if narrowed[pod.Needs] == nil {
			narrowed[pod.Needs] = pod.Needs.Excluding(closed)
			s.heldBack[narrowed[pod.Needs]] = heldBack{pod.Needs, reasons}
		}
		pod.Needs = narrowed[pod.Needs]
	}
}

// withoutBackoff returns the pod as it would be with no back-off, and the reason if that closes the group to it.
func (s *state) withoutBackoff(pod *scheduling.Pod, g *group) (*scheduling.Pod, *plan.Reason) {
	held, isHeld := s.heldBack[pod.Needs]
	if !isHeld {
		return pod, nil
	}
	free := *pod
	free.Needs = held.needs
	if reason, closed := held.reasons[g]; closed {
		return &free, &reason
	}
	return &free, nil
}
