package warmup

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// minute counts from 08:00, when the window opens.
func minute(m int) time.Time { return time.Date(2027, 3, 15, 8, m, 0, 0, time.UTC) }

func office(limit corev1.ResourceList) *hours.Schedule {
	return hours.NewSchedule(&v1alpha1.Schedule{Spec: v1alpha1.ScheduleSpec{
		TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}, WarmUp: new(v1alpha1.Duration("15m")), WarmUpLimit: limit,
	}})
}

func amount(name corev1.ResourceName, value string) corev1.ResourceList {
	return corev1.ResourceList{name: resource.MustParse(value)}
}

func container(cpu string) corev1.Container {
	return corev1.Container{Resources: corev1.ResourceRequirements{Requests: amount("cpu", cpu)}}
}

// candidateIn is a Deployment named web whose pods ask for one CPU.
func candidateIn(namespace string, saved int32, schedule *hours.Schedule) Candidate {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "web"}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{container("1")}}}
	w := hours.Deployments.Read(&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: *pod.Spec.DeepCopy()}}})
	return Candidate{Entry: hours.Entry{Workload: w, Decision: hours.Decision{AwakeReplicas: saved}}, Schedule: schedule, Pod: pod}
}

func webPods(n int) (pods []*corev1.Pod) {
	for i := range n {
		pod := *candidateIn("a", 0, nil).Pod
		pod.Name, pod.Labels = fmt.Sprint("web-5d-", i), map[string]string{"pod-template-hash": "5d"}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-5d", Controller: new(true)}}
		pods = append(pods, &pod)
	}
	return pods
}

func TestPlaceholdersHoldCapacityAndThenWarmUp(t *testing.T) {
	cold := hours.NewSchedule(&v1alpha1.Schedule{Spec: v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}}})
	for schedule, stages := range map[*hours.Schedule]map[int]string{
		office(nil): {-31: "", -30: "holds", -16: "holds", -15: "warms", 0: "warms", 9: "warms", 10: "", 11 * 60: ""},
		cold:        {-16: "", -15: "holds", -1: "holds", 0: ""},
	} {
		for m, want := range stages {
			got := ""
			if IsWarmingUp(schedule, minute(m)) {
				got = "warms"
			} else if WakeTime(schedule, minute(m)).Equal(minute(0)) {
				got = "holds"
			}
			if got != want {
				t.Errorf("with a warm-up of %s, at minute %d: got %q, want %q", schedule.Spec.WarmUp.Or(0), m, got, want)
			}
		}
	}
}

func TestPlaceholdersStayWithinQuotasAndTheWarmUpLimit(t *testing.T) {
	quota := func(hard corev1.ResourceList, scopes ...corev1.ResourceQuotaScope) []corev1.ResourceQuota {
		return []corev1.ResourceQuota{{ObjectMeta: metav1.ObjectMeta{Namespace: "a"}, Spec: corev1.ResourceQuotaSpec{Hard: hard, Scopes: scopes}}}
	}
	for name, test := range map[string]struct {
		cluster Cluster
		limit   corev1.ResourceList
		want    []int
	}{
		"the default limit":                  {Cluster{}, nil, []int{997, 3}},
		"the Schedule's limit, shared":       {Cluster{}, amount("cpu", "10"), []int{7, 3}},
		"a quota":                            {Cluster{Quotas: quota(amount("requests.cpu", "4500m"))}, nil, []int{4, 3}},
		"a quota, less its running pods":     {Cluster{Quotas: quota(amount("pods", "4")), Pods: webPods(1)}, nil, []int{3, 3}},
		"a quota whose scope does not match": {Cluster{Quotas: quota(amount("pods", "0"), corev1.ResourceQuotaScopeBestEffort)}, amount("pods", "8"), []int{5, 3}},
	} {
		schedule := office(test.limit)
		demands, capped := Demands([]Candidate{candidateIn("a", 100000, schedule), candidateIn("b", 3, schedule)}, test.cluster, minute(-5))
		var got []int
		for _, demand := range demands {
			got = append(got, len(demand.Placeholders))
		}
		if diff := cmp.Diff(test.want, got); diff != "" || len(capped) != 1 {
			t.Errorf("%s: %s %q", name, diff, capped)
		}
	}
}

func TestAQuotaRejectsAPlaceholderWithoutTheRequestsThatItRequires(t *testing.T) {
	for name, want := range map[corev1.ResourceName]int{"cpu": 0, "requests.cpu": 0, "memory": 0, "requests.memory": 0, "requests.nvidia.com/gpu": 1} {
		s := candidateIn("a", 100000, office(nil))
		s.Pod.Spec.Containers[0].Resources.Requests = nil
		quota := corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "a"}, Spec: corev1.ResourceQuotaSpec{Hard: amount(name, "2")}}
		if demands, capped := Demands([]Candidate{s}, Cluster{Quotas: []corev1.ResourceQuota{quota}}, minute(-5)); len(demands) != want || len(capped) != 1 {
			t.Errorf("under a quota on %s: got %d demands and %q, want %d", name, len(demands), capped, want)
		}
	}
}

func TestRealPodsReplacePlaceholders(t *testing.T) {
	demands, _ := Demands([]Candidate{candidateIn("a", 3, office(nil))}, Cluster{Pods: webPods(1)}, minute(-5))
	for _, test := range []struct{ minute, pods, placeholders, active int }{{-1, 1, 2, 1}, {0, 2, 1, 1}, {0, 3, 0, 0}, {9, 1, 2, 1}, {10, 1, 0, 0}} {
		if placeholders, active := Placeholders(demands, webPods(test.pods), minute(test.minute)); len(placeholders) != test.placeholders || len(active) != test.active {
			t.Errorf("%+v: got %d placeholders and %d active demands", test, len(placeholders), len(active))
		}
	}
}

func TestARequestRaisedByANewPolicyOverridesThePodRecord(t *testing.T) {
	for admitted, want := range map[string]int64{"1": 750, "500m": 750, "2": 2000} {
		s := candidateIn("a", 1, nil)
		s.Pod.Spec.Containers[0] = container(admitted)
		podrecord.Record{Added: map[corev1.ResourceName]int64{"cpu": -250}}.ApplyTo(s.Pod, &s.Workload.Template.Spec)
		if requests := podutil.Requests(s.Pod); requests.Cpu().MilliValue() != want {
			t.Errorf("admitted with %s: got %s, want %dm", admitted, requests.Cpu(), want)
		}
	}
}

func TestThePodRecordIsAppliedOnTopOfANewTemplate(t *testing.T) {
	s, ran := candidateIn("a", 1, nil), webPods(1)[0]
	sidecar := container("250m")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	ran.Spec.InitContainers, ran.Spec.NodeSelector = []corev1.Container{sidecar}, map[string]string{"team": "a"}
	ran.Spec.Containers[0].Resources.Requests["memory"] = resource.MustParse("512Mi")
	kubecache.Trim(ran)
	s.Workload.Object.SetAnnotations(map[string]string{v1alpha1.AnnotationLastRun: podrecord.Of(s.Workload, ran, nil).String()})

	// A deploy at night doubles the template.
	s.Workload.Template.Spec.Containers[0] = container("2")
	record, _ := podrecord.Read(s.Workload.Object)
	record.ApplyTo(s.Pod, &s.Workload.Template.Spec)
	requests := podutil.Requests(s.Pod)
	if got := fmt.Sprint(requests.Cpu().MilliValue(), requests.Memory().Value()>>20, s.Pod.Spec.NodeSelector); got != "2250 512 map[team:a]" {
		t.Errorf("got %s, want the sidecar, the default memory and the selector on top of the new template", got)
	}
}

func TestPlaceholdersAreCappedWhateverTheWarmUpLimit(t *testing.T) {
	for _, pods := range []string{"2000000000", "1e999999999"} {
		schedule := office(amount("pods", pods))
		demands, capped := Demands([]Candidate{candidateIn("a", 2_000_000_000, schedule), candidateIn("b", 3, schedule)}, Cluster{}, minute(-5))
		if got := []int{len(demands[0].Placeholders), len(demands[1].Placeholders)}; !slices.Equal(got, []int{maxPlaceholders - 3, 3}) || len(capped) != 1 {
			t.Errorf("with a limit of %s: got %v placeholders and the warnings %q", pods, got, capped)
		}
	}
}

func TestAStatefulSetsPlaceholdersHaveTheirOwnIdentityLabels(t *testing.T) {
	candidate := candidateIn("a", 2, office(nil))
	candidate.Workload = hours.StatefulSets.Read(&appsv1.StatefulSet{ObjectMeta: candidate.Pod.ObjectMeta})
	demands, _ := Demands([]Candidate{candidate}, Cluster{}, minute(-5))
	for i, pod := range demands[0].Placeholders {
		want := map[string]string{"statefulset.kubernetes.io/pod-name": fmt.Sprint("web-", i), "apps.kubernetes.io/pod-index": fmt.Sprint(i)}
		if diff := cmp.Diff(want, pod.Labels); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWarmUpHasTheFirstClaimOnAQuota(t *testing.T) {
	cold := hours.NewSchedule(&v1alpha1.Schedule{Spec: v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-19:00"}}})
	quota := corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "a"}, Spec: corev1.ResourceQuotaSpec{Hard: amount("pods", "10")}}
	demands, capped := Demands([]Candidate{candidateIn("a", 10, cold), candidateIn("a", 10, office(nil))}, Cluster{Quotas: []corev1.ResourceQuota{quota}}, minute(-5))
	if len(demands) != 1 || demands[0].Kind != scheduling.DemandWarmUp || len(demands[0].Placeholders) != 10 || len(capped) > 0 {
		t.Errorf("got %d demands and the warnings %q, want all ten pods warmed up", len(demands), capped)
	}
}
