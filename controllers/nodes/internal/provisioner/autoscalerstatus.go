package nodes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=cluster-autoscaler-status,verbs=get

// Cluster Autoscaler's status, which shows whether it runs and which dashboards read.
var autoscalerStatus = client.ObjectKey{Namespace: "kube-system", Name: "cluster-autoscaler-status"}

const (
	autoscalerUpdated    = "cluster-autoscaler.kubernetes.io/last-updated"
	autoscalerTimeLayout = "2006-01-02 15:04:05.999999999 -0700 MST"
	// autoscalerSilence is far longer than the ten seconds between its writes.
	autoscalerSilence = 5 * time.Minute
)

// liveAutoscalerStatus returns the status text of a Cluster Autoscaler that is running, or "".
func (e *edges) liveAutoscalerStatus(ctx context.Context) (string, error) {
	var status corev1.ConfigMap
	if err := e.live.Get(ctx, autoscalerStatus, &status); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	written := status.Annotations[autoscalerUpdated]
	if updated, _ := time.Parse(autoscalerTimeLayout, written); written == status.Annotations[v1alpha1.AnnotationWrittenAt] || e.now().Sub(updated) > autoscalerSilence {
		return "", nil
	}
	return status.Data["status"], nil
}

// rival names another autoscaler that is active on the group, or returns "".
func (e *edges) rival(ctx context.Context, c *census) string {
	if c.OtherAutoscaler != "" || c.Name == "" {
		return c.OtherAutoscaler
	}
	status, err := e.liveAutoscalerStatus(ctx)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot tell whether Cluster Autoscaler is running")
	}
	if slices.ContainsFunc(strings.Fields(status), func(word string) bool { return strings.EqualFold(word, c.Name) }) {
		return "Cluster Autoscaler"
	}
	return ""
}

// The parts of Cluster Autoscaler's status that Podtide can fill in.
type (
	statusReport struct {
		Time        string        `json:"time"`
		Status      string        `json:"autoscalerStatus"`
		ClusterWide statusGroup   `json:"clusterWide"`
		NodeGroups  []statusGroup `json:"nodeGroups"`
	}
	statusGroup struct {
		Name   string `json:"name,omitempty"`
		Health struct {
			Status     string `json:"status"`
			NodeCounts struct {
				Registered struct {
					Total int `json:"total"`
					Ready int `json:"ready"`
				} `json:"registered"`
			} `json:"nodeCounts"`
			Target  int   `json:"cloudProviderTarget"`
			MinSize int32 `json:"minSize"`
			MaxSize int32 `json:"maxSize"`
		} `json:"health"`
		ScaleUp struct {
			Status string `json:"status"`
		} `json:"scaleUp"`
		ScaleDown struct {
			Status     string `json:"status"`
			Candidates int    `json:"candidates"`
		} `json:"scaleDown"`
	}
)

func summarize(name string, groups []plan.Group, cluster *plan.Snapshot) statusGroup {
	s := statusGroup{Name: name}
	s.Health.Status, s.ScaleUp.Status, s.ScaleDown.Status = "Healthy", "NoActivity", "NoCandidates"
	included := map[string]bool{}
	for _, group := range groups {
		included[group.Name] = true
		s.Health.MinSize, s.Health.MaxSize = s.Health.MinSize+group.Spec.MinSize, s.Health.MaxSize+group.Spec.MaxSize
		if group.Problem != "" {
			s.Health.Status = "Unhealthy"
		}
	}
	for i := range cluster.Requests {
		if request := &cluster.Requests[i]; included[request.Spec.Group] && request.Status.Failure == nil && request.DeletionTimestamp == nil {
			s.Health.Target++
			if request.Status.Phase != v1alpha1.PhaseReady {
				s.ScaleUp.Status = "InProgress"
			}
		}
	}
	for i := range cluster.Nodes {
		if node := &cluster.Nodes[i]; name == "" || included[node.Labels[v1alpha1.LabelNodeGroup]] {
			s.Health.NodeCounts.Registered.Total++
			if planner.IsReady(node) {
				s.Health.NodeCounts.Registered.Ready++
			}
			if !plan.MarksOf(node).UnneededSince.IsZero() {
				s.ScaleDown.Status, s.ScaleDown.Candidates = "CandidatesPresent", s.ScaleDown.Candidates+1
			}
		}
	}
	return s
}

// writeAutoscalerStatus leaves a running Cluster Autoscaler's status alone. A failure holds up no plan.
func (p *planning) writeAutoscalerStatus(ctx context.Context, cluster *plan.Snapshot) {
	const every = 10 * time.Second
	if !p.options.AutoscalerStatus || p.options.DryRun || len(cluster.Groups) == 0 || p.now().Sub(p.statusWritten) < every {
		return
	}
	p.statusWritten = p.now()
	report := statusReport{Time: p.now().UTC().Format(autoscalerTimeLayout), Status: "Running", ClusterWide: summarize("", cluster.Groups, cluster)}
	for i, group := range cluster.Groups {
		name := group.Name
		if group.Status.Cloud != nil && group.Status.Cloud.Name != "" {
			name = group.Status.Cloud.Name
		}
		if !isPattern(group.NodeGroup) {
			report.NodeGroups = append(report.NodeGroups, summarize(name, cluster.Groups[i:i+1], cluster))
		}
	}
	if err := p.applyAutoscalerStatus(ctx, report); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot write Cluster Autoscaler's status", "configMap", autoscalerStatus)
	}
}

func (p *planning) applyAutoscalerStatus(ctx context.Context, report statusReport) error {
	if live, err := p.liveAutoscalerStatus(ctx); err != nil || live != "" {
		return err
	}
	text, err := yaml.Marshal(report)
	if err != nil {
		return fmt.Errorf("encode: %w", err)
	}
	return p.client.Apply(ctx, corev1apply.ConfigMap(autoscalerStatus.Name, autoscalerStatus.Namespace).
		WithAnnotations(map[string]string{autoscalerUpdated: report.Time, v1alpha1.AnnotationWrittenAt: report.Time}).
		WithData(map[string]string{"status": string(text)}), client.ForceOwnership, client.FieldOwner(v1alpha1.FieldManager))
}
