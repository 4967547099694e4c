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

// Hours summarises working hours. Asleep counts the workloads that are scaled down, and Awake the others that have working hours.
type Hours struct {
	Awake        int               `json:"awake"`
	Asleep       int               `json:"asleep"`
	SavedPerHour podrecord.Savings `json:"savedPerHour"`
	// Saved adds the totals stored in the Schedules to the savings of the workloads that are still asleep.
	Saved        podrecord.Savings `json:"saved"`
	Method       string            `json:"method"`
	BlockedNodes []BlockedNode     `json:"pins"`
	Warnings     []HoursWarning    `json:"warnings"`
}

// BlockedNode is a node that can't be drained, because a PodDisruptionBudget protects the replicas that a sleeping workload keeps.
type BlockedNode struct {
	Node     string `json:"node"`
	Workload string `json:"workload"`
	PDB      string `json:"budget"`
}

// HoursWarning says why a workload doesn't follow its working hours.
type HoursWarning struct {
	Workload string `json:"workload"`
	plan.Reason
}

func readHours(ctx context.Context, reader client.Reader, cluster *plan.Snapshot, now time.Time) (Hours, error) {
	h := Hours{Method: podrecord.SavingsMethod, BlockedNodes: []BlockedNode{}, Warnings: []HoursWarning{}}
	entries, err := inputs.Read(ctx, inputs.Query{Reader: reader, Pods: cluster.Pods, Now: now})
	if err != nil {
		return h, err
	}
	sleeping := map[string]string{}
	for _, entry := range entries {
		w := entry.Workload
		title := w.Kind.Kind + " " + client.ObjectKeyFromObject(w.Object).String()
		if _, slept := w.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforeSleep]; slept && entry.Decision.Reason.Code != hours.CodeStartedByHand {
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
		h.Saved = h.Saved.Plus(podrecord.SavingsFromStatus(schedule.Status.Saved))
	}
	h.SavedPerHour, h.Saved = h.SavedPerHour.Rounded(), h.Saved.Rounded()
	h.findBlockedNodes(cluster, sleeping)
	return h, nil
}

func (h *Hours) findBlockedNodes(cluster *plan.Snapshot, sleeping map[string]string) {
	exhausted := map[string][]*policyv1.PodDisruptionBudget{}
	for i := range cluster.PDBs {
		if pdb := &cluster.PDBs[i]; pdb.Status.DisruptionsAllowed == 0 {
			exhausted[pdb.Namespace] = append(exhausted[pdb.Namespace], pdb)
		}
	}
	for _, pod := range cluster.Pods {
		title := sleeping[podrecord.OwnerOfPod(pod)]
		if title == "" || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || podutil.IsFinished(pod) {
			continue
		}
		for _, pdb := range exhausted[pod.Namespace] {
			blocked := BlockedNode{pod.Spec.NodeName, title, client.ObjectKeyFromObject(pdb).String()}
			if selects(pdb, pod) && !slices.Contains(h.BlockedNodes, blocked) {
				h.BlockedNodes = append(h.BlockedNodes, blocked)
			}
		}
	}
}

func selects(pdb *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}
