package forecast

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
)

const (
	week = 7 * 24 * time.Hour
	// maxScaleTimes limits the number of distinct times at which workloads scale in a week, since each may need its own plan.
	maxScaleTimes = 1000
)

// Span is the half-open interval [From, Until).
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Duration is the length of the span.
func (s Span) Duration() time.Duration { return s.Until.Sub(s.From) }

// WeekWorkload lists the times when a workload is awake.
type WeekWorkload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Awake     []Span `json:"awake"`
}

// Timetable is what working hours do to each workload in one week. Its slices are in the order of the entries.
type Timetable struct {
	Span
	Workloads []WeekWorkload
	// AlwaysOn holds the replica counts that the workloads would have if they never slept.
	AlwaysOn []int32
	events   map[time.Time][]scaleEvent
}

// scaleEvent is a change in one workload's replica count.
type scaleEvent struct {
	entry    int
	replicas int32
}

// NewTimetable applies seven days of working-hours decisions to the workloads.
func NewTimetable(entries []inputs.Entry, from time.Time) (*Timetable, error) {
	from = from.UTC().Truncate(time.Second)
	t := &Timetable{Span: Span{from, from.Add(week)}, Workloads: []WeekWorkload{}, events: map[time.Time][]scaleEvent{from: nil}}
	for i, entry := range entries {
		if t.add(i, entry); len(t.events) > maxScaleTimes {
			return nil, &ObjectError{Object: entry.Workload.Object, Field: "metadata", Message: fmt.Sprintf("counting this one, workloads scale at more than %d times in the week; plan fewer workloads", maxScaleTimes)}
		}
	}
	return t, nil
}

func (t *Timetable) add(index int, entry inputs.Entry) {
	in, object := entry.Input, entry.Workload.Object
	row := WeekWorkload{Kind: entry.Workload.Kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), Awake: []Span{}}
	last, alwaysOn := int32(-1), int32(0)
	for in.Now = t.From; in.Now.Before(t.Until) && len(t.events) <= maxScaleTimes; {
		d := hours.Decide(in)
		if in.ScaledObject != nil && d.State == v1alpha1.StateAsleep {
			d.Replicas = min(d.Replicas, d.AsleepReplicas)
		} else if in.ScaledObject != nil {
			d.Replicas = d.AwakeReplicas
		}
		if alwaysOn = max(alwaysOn, d.AwakeReplicas, d.Replicas); d.Replicas != last {
			t.events[in.Now], last = append(t.events[in.Now], scaleEvent{index, d.Replicas}), d.Replicas
		}
		until := t.Until
		if !d.RequeueAt.IsZero() && d.RequeueAt.Before(until) {
			until = d.RequeueAt.UTC()
		}
		if n := len(row.Awake); d.State == v1alpha1.StateAwake && n > 0 && row.Awake[n-1].Until.Equal(in.Now) {
			row.Awake[n-1].Until = until
		} else if d.State == v1alpha1.StateAwake {
			row.Awake = append(row.Awake, Span{in.Now, until})
		}
		in.Workload, in.Now = in.Workload.Kind.Read(in.Workload.Apply(d)), until
	}
	t.Workloads, t.AlwaysOn = append(t.Workloads, row), append(t.AlwaysOn, alwaysOn)
}

// Periods yields each interval in which no workload scales, with the replica counts. The next interval overwrites those.
func (t *Timetable) Periods() iter.Seq2[Span, []int32] {
	return func(yield func(Span, []int32) bool) {
		counts, times := slices.Clone(t.AlwaysOn), append(slices.SortedFunc(maps.Keys(t.events), time.Time.Compare), t.Until)
		for i, start := range times[:len(times)-1] {
			for _, event := range t.events[start] {
				counts[event.entry] = event.replicas
			}
			if !yield(Span{start, times[i+1]}, counts) {
				return
			}
		}
	}
}
