package provisioner

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

func TestGaugesReportOnlyProblemsThatPodtideShouldFix(t *testing.T) {
	unschedulable := func(name string, since int64) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.Unix(since, 0),
		}}}}
	}
	deleted := func(at int64) v1alpha1.NodeRequest {
		return v1alpha1.NodeRequest{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Unix(at, 0))}, Spec: v1alpha1.NodeRequestSpec{Group: "gpu"}}
	}
	cluster := &plan.Snapshot{
		Pods:     []*corev1.Pod{unschedulable("huge", 1), unschedulable("paused", 2), unschedulable("young", 4), unschedulable("old", 3), {}},
		Requests: []v1alpha1.NodeRequest{deleted(6), deleted(5), {}},
	}
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Status: v1alpha1.NodeGroupStatus{Conditions: []metav1.Condition{
		{Type: "Ready", Status: "False", Reason: "Paused"}, {Type: "Misconfigured", Status: "True", Reason: "CloudSettings"},
	}}}
	overdue := func(since int64) plan.Overdue {
		return plan.Overdue{Group: "gpu", Since: time.Unix(since, 0), Reason: plan.Reason{Code: "job"}}
	}
	planned := &plan.Plan{
		Overdue:       []plan.Overdue{overdue(8), overdue(7)},
		Groups:        []plan.GroupSummary{{Group: group}},
		Launch:        []plan.Launch{{Pods: []string{"shop/paused"}, Paused: true}, {Pods: []string{"shop/old", "shop/young"}}},
		Unschedulable: []plan.Unschedulable{{Pod: "shop/huge", Reason: plan.Reason{Code: "too-big"}, Object: cluster.Pods[0]}},
	}

	names := map[*prometheus.Desc]string{pendingGauge: "pending", waitingGauge: "waiting", unschedulableGauge: "unschedulable", removalGauge: "removal", problemGauge: "problem"}
	names[overdueGauge], names[overdueSinceGauge] = "overdue", "overdue since"
	got := map[string]float64{}
	for _, reading := range readGauges(cluster, planned, time.Unix(9, 0)) {
		var series dto.Metric
		if name := names[reading.Desc()]; name != "" && reading.Write(&series) == nil {
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = series.GetGauge().GetValue()
		}
	}

	want := map[string]float64{"pending": 4, "waiting": 3, "unschedulable too-big": 1, "removal gpu": 5, "problem Misconfigured gpu CloudSettings": 1}
	want["overdue job gpu"], want["overdue since gpu"] = 2, 7
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
