package savings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/forecast/nodepool"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/hours/podrecord"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/text"
)

// timetable is a week of working hours, with each workload's running pods in the order in which they are kept.
type timetable struct {
	*forecast.Timetable
	pods [][]podName
}

// sleeping returns the pods that are stopped while the workloads have those replica counts.
func (t *timetable) sleeping(counts []int32) sets.Set[podName] {
	stopped := sets.New[podName]()
	for i, pods := range t.pods {
		if counts[i] < t.AlwaysOn[i] && int(counts[i]) < len(pods) {
			stopped.Insert(pods[counts[i]:]...)
		}
	}
	return stopped
}

// timetable applies the cluster's own Schedules and the one that is being tried. It returns nil if no pod would ever sleep.
func (e *estimator) timetable(c cluster, entries []inputs.Entry) (*timetable, error) {
	byOwner := map[string][]*corev1.Pod{}
	for _, pod := range c.Pods {
		if owner := podrecord.OwnerOfPod(pod); owner != "" {
			byOwner[owner] = append(byOwner[owner], pod)
		}
	}
	if asleep := slices.DeleteFunc(slices.Clone(entries), func(entry inputs.Entry) bool { return entry.Workload.Replicas >= entry.Decision.AwakeReplicas }); len(asleep) > 0 {
		e.warn("today's cost is that of a cluster with %s asleep; take the input during working hours", text.Count(len(asleep), "workload"))
	}
	entries = slices.Concat(entries, e.inferWorkloads(c, entries, byOwner))
	if e.Sleep != nil {
		if err := e.applyHours(c, entries); err != nil {
			return nil, err
		}
	}
	week, err := forecast.NewTimetable(entries, e.nextMonday())
	if err != nil {
		return nil, err
	}
	t := &timetable{Timetable: week, pods: make([][]podName, len(entries))}
	for i, entry := range entries {
		if entry.Workload.Template != nil {
			for _, pod := range byOwner[podrecord.Owner(entry.Workload)] {
				t.pods[i] = append(t.pods[i], nameOf(pod))
			}
		}
	}
	for _, counts := range t.Periods() {
		if len(t.sleeping(counts)) > 0 {
			e.assume("The week leaves out the minutes that nodes take to start and to be removed.")
			return t, nil
		}
	}
	if e.Sleep != nil {
		e.warn("no running pod would sleep in the namespaces that match %s; only workloads such as Deployments and StatefulSets do, outside the hours of --awake", e.Sleep)
	}
	return nil, nil
}

func (e *estimator) nextMonday() time.Time {
	zone, err := time.LoadLocation(e.Hours.TimeZone)
	if err != nil {
		zone = time.UTC
	}
	now := e.At.In(zone)
	return time.Date(now.Year(), now.Month(), now.Day()+7-(int(now.Weekday())+6)%7, 0, 0, 0, 0, zone)
}

// namespacesOf returns the metadata of every namespace that the input has, or that a pod is in.
func namespacesOf(c cluster) map[string]metav1.ObjectMeta {
	namespaces := map[string]metav1.ObjectMeta{}
	add := func(meta metav1.ObjectMeta) {
		if _, known := namespaces[meta.Name]; !known {
			meta.Labels = labels.Merge(meta.Labels, labels.Set{corev1.LabelMetadataName: meta.Name})
			namespaces[meta.Name] = meta
		}
	}
	for i := range c.Namespaces {
		add(c.Namespaces[i].ObjectMeta)
	}
	for _, pod := range c.Pods {
		add(metav1.ObjectMeta{Name: pod.Namespace})
	}
	return namespaces
}

// inferWorkloads returns the Deployments and StatefulSets that pods name as their owners, and that the input lacks.
func (e *estimator) inferWorkloads(c cluster, known []inputs.Entry, byOwner map[string][]*corev1.Pod) (inferred []inputs.Entry) {
	seen, namespaces, schedules := sets.New[string](), namespacesOf(c), hours.NewSchedules(c.Schedules)
	for _, entry := range known {
		if entry.Workload.Template != nil {
			seen.Insert(podrecord.Owner(entry.Workload))
		}
	}
	for _, pod := range c.Pods {
		key := podrecord.OwnerOfPod(pod)
		if key == "" || seen.Has(key) {
			continue
		}
		seen.Insert(key)
		owner, replicas := metav1.GetControllerOfNoCopy(pod), new(int32(len(byOwner[key])))
		meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: owner.Name, Labels: pod.Labels}
		in := hours.Input{Namespace: namespaces[pod.Namespace], Kinds: hours.Kinds, OwnNamespace: e.OwnNamespace}
		switch {
		case owner.Kind == "StatefulSet":
			in.Workload = hours.StatefulSets.Read(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas}})
		case owner.Kind == "ReplicaSet" && podutil.TrimRevision(pod, owner.Name) != owner.Name:
			meta.Name = podutil.TrimRevision(pod, owner.Name)
			in.Workload = hours.Deployments.Read(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas}})
		default:
			continue
		}
		schedules.Assign(&in)
		inferred = append(inferred, inputs.Entry{Entry: hours.Entry{Workload: in.Workload}, Input: in})
	}
	if len(inferred) > 0 && e.Sleep != nil {
		e.assume("The input lacks the Deployments or StatefulSets of some pods. They are taken to sleep with their namespace, although one that an operator owns would not.")
	}
	return inferred
}

// applyHours makes the selected namespaces follow the Schedule that is being tried, unless they name another.
func (e *estimator) applyHours(c cluster, entries []inputs.Entry) error {
	names := sets.New[string]()
	for i := range c.Schedules {
		names.Insert(c.Schedules[i].Name)
	}
	schedule := &v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: nodepool.UniqueName("working-hours", names)}, Spec: e.Hours}
	e.report.Resources.Schedule, e.report.Resources.Selector = schedule, e.Sleep.String()

	var protected []string
	selected := map[string]metav1.ObjectMeta{}
	for name, namespace := range namespacesOf(c) {
		switch {
		case !e.Sleep.Matches(labels.Set(namespace.Labels)):
		case hours.IsProtected(name, e.OwnNamespace):
			protected = append(protected, name)
		default:
			namespace.Labels[v1alpha1.LabelSchedule] = cmp.Or(namespace.Labels[v1alpha1.LabelSchedule], schedule.Name)
			selected[name] = namespace
		}
	}
	for _, name := range slices.Sorted(slices.Values(protected)) {
		e.report.Resources.Selector += "," + corev1.LabelMetadataName + "!=" + name
	}
	requirements, _ := e.Sleep.Requirements()
	switch needsLabels := slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }); {
	case len(c.Namespaces) == 0 && needsLabels:
		return inputErrorf("--sleep selects namespaces by their labels, and the input has no Namespaces; get them with: %s", DumpCommand)
	case len(selected) == 0:
		return inputErrorf("--sleep %s matches no namespace that can sleep; see their labels with: kubectl get namespaces --show-labels", e.Sleep)
	}
	parsed := hours.NewSchedule(schedule)
	for i := range entries {
		in := &entries[i].Input
		if namespace, isSelected := selected[in.Workload.Object.GetNamespace()]; isSelected {
			if in.Namespace = namespace; in.ScheduleName() == schedule.Name {
				in.Schedule, in.SelectedBy = parsed, nil
			}
		}
	}
	e.assume("The namespaces that match %s (%s) are awake %s, in the time zone %s.", e.Sleep, text.List(sets.List(sets.KeySet(selected))), strings.Join(e.Hours.Awake, " and "), e.Hours.TimeZone)
	return nil
}

func (e *estimator) describeSleep(t *timetable) string {
	workloads, namespaces, longest := 0, sets.New[string](), time.Duration(0)
	for i, w := range t.Workloads {
		asleep := t.Duration()
		for _, span := range w.Awake {
			asleep -= span.Duration()
		}
		if asleep > 0 && len(t.pods[i]) > 0 {
			workloads, longest = workloads+1, max(longest, asleep)
			namespaces.Insert(w.Namespace)
		}
	}
	return fmt.Sprintf("%s in %s asleep for up to %.0f hours a week", text.Count(workloads, "workload"), text.Count(len(namespaces), "namespace"), longest.Hours())
}
