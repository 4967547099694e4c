package provisioning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/text"
)

// A circuit breaker stops launches for a workload whose machines don't run its pods. With these values, a pod that can never
// run gets at most 5 machines in 10 minutes and 15 in a day, however many groups could take it.
const (
	// failuresToTrip tolerates one or two bad machines.
	failuresToTrip = 3
	firstBackoff   = 4 * time.Minute
	maxBackoff     = 6 * time.Hour
	// After a back-off, one trial machine is launched. Launches resume once it has run pods for trialDuration.
	trialDuration = time.Minute
	// The failures are cleared once a later machine has run pods for recoveredAfter, or forgottenAfter after the last failure.
	recoveredAfter = 10 * time.Minute
	forgottenAfter = 24 * time.Hour
	// maxBackoffs bounds the size of a group's status. Workloads beyond it share one record.
	maxBackoffs    = 500
	otherWorkloads = "other workloads"

	codeBackoff = "launch-backoff"
)

// breaker is one workload's failures, by group.
type breaker map[*simulation.Group]*v1alpha1.LaunchBackoff

// backedOff holds a pod's original node constraints, and the reason for each group that a back-off excludes.
type backedOff struct {
	constraints *scheduling.NodeConstraints
	reasons     map[*simulation.Group]plan.Reason
}

// backOff records the launches that did not run their pods, and stops further launches for those workloads. unplaced are the
// pods that fit on no existing or starting node.
func (p *Provisioner) backOff(unplaced []*scheduling.Pod) {
	machines := p.launchedMachines()
	p.countFailures(machines, unplaced)
	if len(p.breakers) == 0 {
		return
	}
	// A trial is a machine that was launched after the workload's last failure, and has not failed.
	trials := map[*v1alpha1.LaunchBackoff][]launchedMachine{}
	for _, m := range machines {
		for _, workload := range m.Spec.Workloads {
			key := p.breakerKey(workload)
			if record := p.breakers[key][m.group]; record != nil && m.number > record.CountedUpTo && m.node != nil && m.node.Stage != simulation.Terminating {
				trials[record] = append(trials[record], m)
			}
		}
	}
	placeholders := lists.Filter(p.Pending, func(pod *scheduling.Pod) bool { return pod.Demand != scheduling.DemandPod })
	waiting, all := p.byBreaker(unplaced), p.byBreaker(slices.Concat(p.Live, p.Spare, placeholders))
	for _, key := range slices.Sorted(maps.Keys(p.breakers)) {
		b := p.breakers[key]
		maps.DeleteFunc(b, func(_ *simulation.Group, record *v1alpha1.LaunchBackoff) bool {
			return p.anyRanPods(trials[record], key, recoveredAfter)
		})
		p.applyBreaker(key, trials, waiting[key], all[key])
	}
}

func (p *Provisioner) reportBackoffs() {
	for _, key := range slices.Sorted(maps.Keys(p.breakers)) {
		for g, record := range p.breakers[key] {
			g.Backoffs = append(g.Backoffs, *record)
		}
	}
}

func (p *Provisioner) readBreakers() {
	p.breakers = map[string]breaker{}
	for _, g := range p.Groups {
		for _, record := range g.Status.Backoffs {
			// After the clock is set back, a timestamp in the future would block launches until the clock caught up.
			record.LastFailure.Time, record.RetryAfter = plan.NotAfter(record.LastFailure.Time, p.Now.Truncate(time.Second)), nil
			if record.ObservedGeneration == g.Generation && p.Now.Sub(record.LastFailure.Time) < forgottenAfter {
				p.storeBackoff(g, record)
			}
		}
	}
}

func (p *Provisioner) storeBackoff(g *simulation.Group, record v1alpha1.LaunchBackoff) {
	if p.breakers[record.Workload] == nil {
		p.breakers[record.Workload] = breaker{}
	}
	p.breakers[record.Workload][g] = &record
}

func (p *Provisioner) breakerKey(workload string) string {
	if p.breakers[workload] == nil && len(p.breakers) >= maxBackoffs {
		return otherWorkloads
	}
	return workload
}

func (p *Provisioner) byBreaker(pods []*scheduling.Pod) map[string][]*scheduling.Pod {
	found := map[string][]*scheduling.Pod{}
	for _, pod := range pods {
		if key := p.breakerKey(p.WorkloadOf(pod)); p.breakers[key] != nil && !podutil.IsOwnedByNode(pod.Pod) {
			found[key] = append(found[key], pod)
		}
	}
	return found
}

func (p *Provisioner) countFailures(machines []launchedMachine, unplaced []*scheduling.Pod) {
	const maxMessageLength = 500
	e := &failureChecker{Provisioner: p, machines: machines, unplaced: unplaced}
	for _, m := range machines {
		cause := p.whyUnused(m)
		for _, workload := range m.Spec.Workloads {
			key := p.breakerKey(workload)
			last := cmp.Or(p.breakers[key][m.group], &v1alpha1.LaunchBackoff{})
			if m.number <= last.CountedUpTo {
				continue
			}
			if message := cmp.Or(cause, e.whyFailed(m, workload)); message != "" {
				p.storeBackoff(m.group, v1alpha1.LaunchBackoff{
					Workload: key, Failures: last.Failures + 1, TimedOut: last.TimedOut, LastFailure: metav1.NewTime(p.Now.Truncate(time.Second)),
					Message: text.Truncate(message, maxMessageLength), CountedUpTo: m.group.NewestLaunch, ObservedGeneration: m.group.Generation,
				})
			}
		}
	}
}

func (p *Provisioner) anyRanPods(machines []launchedMachine, workload string, atLeast time.Duration) bool {
	return slices.ContainsFunc(machines, func(m launchedMachine) bool { return p.hasRunPods(m, workload, atLeast) })
}

// retryAfter returns when the group may launch for the workload again, or zero if it is not backed off. The group with the most
// failures waits longest and a group with none waits least, so that every group gets a turn. Failures that are all in one group
// don't back off any other.
func (b breaker) retryAfter(g *simulation.Group) (at time.Time, failures int32, last *v1alpha1.LaunchBackoff) {
	var worst int32
	tolerated := int32(failuresToTrip)
	for _, record := range b {
		failures, worst = failures+record.Failures, max(worst, record.Failures)
		if record.TimedOut {
			tolerated = 1
		}
		if last == nil || cmp.Or(record.LastFailure.Compare(last.LastFailure.Time), cmp.Compare(record.Message, last.Message)) > 0 {
			last = record
		}
	}
	doublings := failures - tolerated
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
	const maxDoublings = 10
	return last.LastFailure.Add(min(firstBackoff<<min(doublings, maxDoublings), maxBackoff)), failures, last
}

// applyBreaker excludes backed-off groups from the workload's pods. Once a back-off ends, one pending pod may launch a trial
// machine, and a gang may try as a whole.
func (p *Provisioner) applyBreaker(key string, trials map[*v1alpha1.LaunchBackoff][]launchedMachine, waiting, all []*scheduling.Pod) {
	b := p.breakers[key]
	closedToAll, closedExceptTrial := map[*simulation.Group]plan.Reason{}, map[*simulation.Group]plan.Reason{}
	closedToGangs := map[*simulation.Group]plan.Reason{}
	inGangs, all := lists.Partition(all, func(pod *scheduling.Pod) bool { return p.gangOf[pod] != nil })
	var tried *scheduling.Pod
	for _, g := range p.Groups {
		own := b[g]
		at, failures, last := b.retryAfter(g)
		if at.IsZero() || p.anyRanPods(trials[own], key, trialDuration) {
			continue
		}
		what := fmt.Sprintf("%d launches for %s did not run its pods; last failure: %s", failures, key, last.Message)
		if failures == 1 {
			what = fmt.Sprintf("a launch for %s did not run its pods: %s", key, last.Message)
		}
		onTrial := plan.Because(codeBackoff, "group %s is testing one machine before it launches more, because %s", g.Name, what)
		switch {
		case at.After(p.Now):
			p.RequeueAt(at)
			closedToAll[g] = plan.Because(codeBackoff, "group %s is backing off and launches no machine for it until %s, because %s", g.Name, plan.Timestamp(at), what)
			closedExceptTrial[g], closedToGangs[g] = closedToAll[g], closedToAll[g]
		case len(trials[own]) > 0:
			closedToAll[g], closedExceptTrial[g] = onTrial, onTrial
		case own != nil && len(waiting) > 0:
			// Start at a different pod each time, in case only one of them causes the failures.
			at := lists.FirstFrom(int(failures)%len(waiting), len(waiting), func(i int) bool { return p.canLaunchFor(waiting[i], g) })
			if closedExceptTrial[g] = onTrial; at >= 0 && tried == nil {
				tried = waiting[at]
			}
		}
		if own != nil {
			own.RetryAfter = new(metav1.NewTime(at))
			if _, closed := closedExceptTrial[g]; (closed && len(all) > 0) || (at.After(p.Now) && len(inGangs) > 0) {
				g.BackingOff = append(g.BackingOff, what)
			}
		}
	}
	rest := lists.Filter(all, func(pod *scheduling.Pod) bool { return pod != tried })
	p.excludeGroups(rest, closedExceptTrial)
	p.excludeGroups(inGangs, closedToGangs)
	if tried != nil {
		p.excludeGroups([]*scheduling.Pod{tried}, closedToAll)
	}
}

func (p *Provisioner) canLaunchFor(pod *scheduling.Pod, g *simulation.Group) bool {
	return slices.ContainsFunc(p.OptionsOf(g), func(o *simulation.LaunchOption) bool {
		return p.CanLaunch(o) && p.Cluster.Fits(pod, o.Template) && p.Limits.Allow(o)
	})
}

// excludeGroups keeps the pods off the groups' new machines. They can still be placed on any existing node.
func (p *Provisioner) excludeGroups(pods []*scheduling.Pod, reasons map[*simulation.Group]plan.Reason) {
	if len(pods) == 0 || len(reasons) == 0 {
		return
	}
	var closed []*scheduling.Node
	for _, o := range p.AllOptions() {
		if _, isClosed := reasons[o.Group]; isClosed {
			closed = append(closed, o.Template)
		}
	}
	narrowed := map[*scheduling.NodeConstraints]*scheduling.NodeConstraints{}
	for _, pod := range pods {
		if narrowed[pod.NodeConstraints] == nil {
			narrowed[pod.NodeConstraints] = pod.NodeConstraints.Excluding(closed)
			p.backedOff[narrowed[pod.NodeConstraints]] = backedOff{pod.NodeConstraints, reasons}
		}
		pod.NodeConstraints = narrowed[pod.NodeConstraints]
	}
}

func (p *Provisioner) isBackedOff(pod *scheduling.Pod, g *simulation.Group) bool {
	_, reason := p.withoutBackoff(pod, g)
	return reason != nil
}

// withoutBackoff returns the pod with its original node constraints, and the reason if a back-off excludes the group.
func (p *Provisioner) withoutBackoff(pod *scheduling.Pod, g *simulation.Group) (*scheduling.Pod, *plan.Reason) {
	held, isHeld := p.backedOff[pod.NodeConstraints]
	if !isHeld {
		return pod, nil
	}
	free := *pod
	free.NodeConstraints = held.constraints
	if reason, closed := held.reasons[g]; closed {
		return &free, &reason
	}
	return &free, nil
}
