package status

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/hours/podrecord"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Hours is how working hours stand. Asleep counts the workloads that have been put to sleep, and Awake the others that have hours.
type Hours struct {
	Awake        int               `json:"awake"`
	Asleep       int               `json:"asleep"`
	SavedPerHour podrecord.Savings `json:"savedPerHour"`
	// Saved is the Schedules' totals, and the sleeps that have not ended.
	Saved    podrecord.Savings `json:"saved"`
	Method   string            `json:"method"`
	Pins     []Pin             `json:"pins"`
	Warnings []HoursWarning    `json:"warnings"`
}

// Pin is a node that can't be emptied, because a budget guards what a sleeping workload keeps running.
type Pin struct {
	Node     string `json:"node"`
	Workload string `json:"workload"`
	Budget   string `json:"budget"`
}

// HoursWarning is why a workload doesn't keep its hours.
type HoursWarning struct {
	Workload string `json:"workload"`
	plan.Reason
}

func readHours(ctx context.Context, reader client.Reader, cluster *plan.Snapshot, now time.Time) (Hours, error) {
	h := Hours{Method: podrecord.Method, Pins: []Pin{}, Warnings: []HoursWarning{}}
	entries, err := inputs.Read(ctx, inputs.Query{Reader: reader, Pods: cluster.Pods, Now: now})
	if err != nil {
		return h, err
	}
	sleeping := map[string]string{}
	for _, entry := range entries {
		w := entry.Workload
		title := w.Kind.Kind + " " + client.ObjectKeyFromObject(w.Object).String()
		if _, slept := w.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforeSleep]; slept && entry.Decision.Reason.Code != hours.CodeByHand {
			h.Asleep++
			sleeping[podrecord.Owner(w)] = title
		} else if entry.Decision.Reason.Code != hours.CodeNoSchedule {
			h.Awake++
		}
		h.SavedPerHour, h.Saved = h.SavedPerHour.Plus(podrecord.SavedPerHour(w)), h.Saved.Plus(podrecord.SavedSoFar(w, now))
		for _, warning := range entry.Decision.Warnings {
			h.Warnings = append(h.Warnings, HoursWarning{title, plan.Reason{Code: string(warning.Code), Message: warning.Message}})
		}
	}
	for _, schedule := range cluster.Schedules {
		h.Saved = h.Saved.Plus(podrecord.Stored(schedule.Status.Saved))
	}
	h.SavedPerHour, h.Saved = h.SavedPerHour.Rounded(), h.Saved.Rounded()
	h.findPins(cluster, sleeping)
	return h, nil
}

func (h *Hours) findPins(cluster *plan.Snapshot, sleeping map[string]string) {
	spent := map[string][]*policyv1.PodDisruptionBudget{}
	for i := range cluster.Budgets {
		if budget := &cluster.Budgets[i]; budget.Status.DisruptionsAllowed == 0 {
			spent[budget.Namespace] = append(spent[budget.Namespace], budget)
		}
	}
	for _, pod := range cluster.Pods {
		title := sleeping[podrecord.OwnerOfPod(pod)]
		if title == "" || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || podutil.IsFinished(pod) {
			continue
		}
		for _, budget := range spent[pod.Namespace] {
			pin := Pin{pod.Spec.NodeName, title, client.ObjectKeyFromObject(budget).String()}
			if guards(budget, pod) && !slices.Contains(h.Pins, pin) {
				h.Pins = append(h.Pins, pin)
			}
		}
	}
}

func guards(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}
