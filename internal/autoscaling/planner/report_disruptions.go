package planner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/planner/disruption"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
)

// reportDisruptions adds the Disruption objects to the plan. launched holds the nodes of Plan.Launch.
func (r *reporter) reportDisruptions(launched []*simulation.Node) {
	launchNames := map[*simulation.Node]string{}
	for i, n := range launched {
		launchNames[n] = r.Plan.Launch[i].Name
	}
	stored := map[string]*v1alpha1.Disruption{}
	for i := range r.Snapshot.Disruptions {
		stored[r.Snapshot.Disruptions[i].Name] = &r.Snapshot.Disruptions[i]
	}
	for _, d := range r.disruptions {
		spec := v1alpha1.DisruptionSpec{Reason: d.Reason.Code, Message: d.Reason.Message}
		for _, n := range d.Nodes {
			spec.Nodes = append(spec.Nodes, n.Name)
		}
		for _, n := range d.Replacements {
			if n.Request != nil {
				launchNames[n] = n.Request.Name
			}
			spec.Replacements = append(spec.Replacements, launchNames[n])
		}
		if d.Stored != nil {
			// That list also names the replacements that have failed.
			spec.Replacements = d.Stored.Spec.Replacements
		}
		name := disruptionName(d)
		r.Plan.Disruptions = append(r.Plan.Disruptions, r.updated(cmp.Or(stored[name], &v1alpha1.Disruption{ObjectMeta: metav1.ObjectMeta{Name: name}}), spec, d.Phase))
	}
}

// disruptionName depends only on the nodes, so that two leaders who make the same decision store it once.
func disruptionName(d *disruption.Disruption) string {
	switch {
	case d.Stored != nil:
		return d.Stored.Name
	case len(d.Nodes) == 1:
		return d.Nodes[0].Request.Name
	}
	var names []string
	for _, n := range d.Nodes {
		names = append(names, n.Request.Name)
	}
	slices.Sort(names)
	digest := sha256.Sum256([]byte(strings.Join(names, " ")))
	return fmt.Sprintf("%s-%x", d.Nodes[0].Group.Name, digest[:5])
}

// updated leaves the object as it is if only the message differs, since that changes with every pod.
func (r *reporter) updated(stored *v1alpha1.Disruption, spec v1alpha1.DisruptionSpec, phase v1alpha1.DisruptionPhase) v1alpha1.Disruption {
	object := *stored
	if object.Status.Phase != phase || !slices.Equal(object.Spec.Nodes, spec.Nodes) || object.Status.LastProgress.After(r.Now) {
		object.Spec, object.Status = spec, v1alpha1.DisruptionStatus{Phase: phase, LastProgress: metav1.NewTime(r.Now.Truncate(time.Second))}
	}
	if object.Spec.Reason != spec.Reason || !slices.Equal(object.Spec.Replacements, spec.Replacements) {
		object.Spec = spec
	}
	return object
}
