package provisioner

import (
	"context"
	"fmt"
	"time"

	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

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
			if nodestate.IsReady(node) {
				s.Health.NodeCounts.Registered.Ready++
			}
			if !plan.MarksOf(node).UnneededSince.IsZero() {
				s.ScaleDown.Status, s.ScaleDown.Candidates = "CandidatesPresent", s.ScaleDown.Candidates+1
			}
		}
	}
	return s
}

// writeAutoscalerStatus writes Cluster Autoscaler's status ConfigMap, unless a Cluster Autoscaler is running. Errors are only
// logged, so that they never hold up a plan.
func (c *Controller) writeAutoscalerStatus(ctx context.Context, cluster *plan.Snapshot) {
	const interval = 10 * time.Second
	if !c.AutoscalerStatus || c.DryRun || len(cluster.Groups) == 0 || c.Now().Sub(c.autoscalerStatusWrittenAt) < interval {
		return
	}
	c.autoscalerStatusWrittenAt = c.Now()
	report := statusReport{Time: c.Now().UTC().Format(objects.AutoscalerTimeLayout), Status: "Running", ClusterWide: summarize("", cluster.Groups, cluster)}
	for i, group := range cluster.Groups {
		name := group.Name
		if group.Status.Cloud != nil && group.Status.Cloud.Name != "" {
			name = group.Status.Cloud.Name
		}
		if !group.Spec.Provider.IsAutoDiscovery() {
			report.NodeGroups = append(report.NodeGroups, summarize(name, cluster.Groups[i:i+1], cluster))
		}
	}
	if err := c.applyAutoscalerStatus(ctx, report); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot write Cluster Autoscaler's status", "configMap", objects.AutoscalerStatusKey)
	}
}

func (c *Controller) applyAutoscalerStatus(ctx context.Context, report statusReport) error {
	if running, err := objects.RunningAutoscalerStatus(ctx, c.Live, c.Now()); err != nil || running != "" {
		return err
	}
	encoded, err := yaml.Marshal(report)
	if err != nil {
		return fmt.Errorf("encode: %w", err)
	}
	return c.Client.Apply(ctx, corev1apply.ConfigMap(objects.AutoscalerStatusKey.Name, objects.AutoscalerStatusKey.Namespace).
		WithAnnotations(map[string]string{objects.AutoscalerLastUpdated: report.Time, v1alpha1.AnnotationWrittenAt: report.Time}).
		WithData(map[string]string{"status": string(encoded)}), client.ForceOwnership, client.FieldOwner(v1alpha1.FieldManager))
}
