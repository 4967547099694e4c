package provisioner

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
)

// +kubebuilder:rbac:namespace=podtide-system,groups="",resources=configmaps,resourceNames=podtide-reservations,verbs=get;patch

// renewBelow leaves time for more than one idle plan before the reservations expire.
const renewBelow = placement.Lifetime - idleInterval

// Reservations stores each plan's reservations for the scheduler extender. Only the leader writes them, so it reads them once.
type Reservations struct {
	Client    client.Client
	Live      client.Reader
	Namespace string

	// object and current are nil if the ConfigMap does not exist, which turns reservations off.
	object  *corev1.ConfigMap
	current *placement.Reservations
	readAt  time.Time
}

// read never fails, because plans must go on without reservations.
func (r *Reservations) read(ctx context.Context, now time.Time) *placement.Reservations {
	if r.object == nil && now.Sub(r.readAt).Abs() >= idleInterval {
		var err error
		if r.object, r.current, err = snapshot.Reservations(ctx, r.Live, r.Namespace); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Planning without reservations")
			return nil
		}
		r.readAt = now
	}
	return r.current
}

func (r *Reservations) write(ctx context.Context, nodes []placement.NodeReservations, now time.Time) error {
	if r.object == nil {
		return nil
	}
	left := r.current.Deadline.Sub(now)
	if equality.Semantic.DeepEqual(nodes, r.current.Nodes) && (len(nodes) == 0 || (left > renewBelow && left <= placement.Lifetime)) {
		return nil
	}
	next := &placement.Reservations{Nodes: nodes, Deadline: now.Add(placement.Lifetime).UTC().Truncate(time.Second)}
	text, dropped, err := next.Encode()
	if err != nil {
		return err
	}
	if dropped > 0 {
		ctrl.LoggerFrom(ctx).Info("The reservations do not fit in their ConfigMap, so some nodes have none", "nodes", dropped)
	}
	written, err := objects.Patch(ctx, r.Client, r.object, func(object *corev1.ConfigMap) { object.Data = map[string]string{placement.DataKey: text} })
	if err != nil {
		// The write may have happened, or someone else's, so the next plan reads the ConfigMap again.
		r.object, r.current, r.readAt = nil, nil, time.Time{}
		return fmt.Errorf("write reservations: %w", err)
	}
	r.object, r.current = written, next
	return nil
}
