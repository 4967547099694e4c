// Package scene builds clusters for tests and benchmarks. The same objects can be given to the planner directly,
// or created in a sandbox.
package scene

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// Short names for the usual topology keys.
const (
	Host = corev1.LabelHostname
	Zone = corev1.LabelTopologyZone
)

// Now is the time in every scene.
var Now = time.Date(2027, time.March, 15, 12, 0, 0, 0, time.UTC)

// Scene builds a snapshot. A pointer that a method returns is valid until the next object of that kind is added.
type Scene struct {
	plan.Snapshot
	replicas map[string]int
}

// Group adds a group.
func (s *Scene) Group(name string, options ...GroupOption) *v1alpha1.NodeGroup {
	group := NewGroup(name, options...)
	s.Groups = append(s.Groups, plan.Group{NodeGroup: group, Offerings: offering.FromSpec(group)})
	return group
}

// App adds replicas of an app, continuing the numbering of its existing ones.
func (s *Scene) App(app string, replicas int, requests string, options ...PodOption) {
	if s.replicas == nil {
		s.replicas = map[string]int{}
	}
	for range replicas {
		s.Pods = append(s.Pods, new(Pod(app, s.replicas[app], requests, options...)))
		s.replicas[app]++
	}
}

// Request adds a machine of the group that has been launched and has no node yet.
func (s *Scene) Request(name, group, machine, zone string) *v1alpha1.NodeRequest {
	_, offered := s.find(group, machine, zone)
	s.Requests = append(s.Requests, v1alpha1.NodeRequest{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(Now.Add(-time.Hour))},
		Spec: v1alpha1.NodeRequestSpec{
			Group: group, Machine: machine, Zone: zone, CapacityType: offered.CapacityType,
			PricePerHour: v1alpha1.NewPrice(offered.PricePerHour), Allocatable: offered.Allocatable,
		},
		Status: v1alpha1.NodeRequestStatus{Phase: v1alpha1.PhaseLaunched, ProviderID: "test://" + name},
	})
	return &s.Requests[len(s.Requests)-1]
}

// Node adds a machine of the group that has been a ready node for an hour.
func (s *Scene) Node(name, group, machine, zone string) *corev1.Node {
	return s.Register(s.Request(name, group, machine, zone))
}

// Register adds a ready Node for a NodeRequest.
func (s *Scene) Register(request *v1alpha1.NodeRequest) *corev1.Node {
	group, offered := s.find(request.Spec.Group, request.Spec.Machine, request.Spec.Zone)
	node := offered.Node(group, request.Name)
	node.CreationTimestamp, node.Spec.ProviderID = request.CreationTimestamp, request.Status.ProviderID
	node.Status.Allocatable = node.Status.Allocatable.DeepCopy()
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	request.Status.Phase, request.Status.NodeName = v1alpha1.PhaseReady, node.Name
	s.Nodes = append(s.Nodes, *node)
	return &s.Nodes[len(s.Nodes)-1]
}

func (s *Scene) find(group, machine, zone string) (*v1alpha1.NodeGroup, offering.Offering) {
	g := s.Groups[slices.IndexFunc(s.Groups, func(g plan.Group) bool { return g.Name == group })]
	at := slices.IndexFunc(g.Offerings, func(o offering.Offering) bool { return o.Machine == machine && o.Zone == zone })
	if at < 0 {
		panic(fmt.Sprintf("group %s offers no %s in zone %q", group, machine, zone))
	}
	return g.NodeGroup, g.Offerings[at]
}

// Template returns the template of an app's pods.
func Template(app, requests string, options ...PodOption) corev1.PodTemplateSpec {
	pod := Pod(app, 0, requests, options...)
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
}

// NewDaemonSet returns a DaemonSet.
func NewDaemonSet(namespace, name, requests string, options ...PodOption) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       appsv1.DaemonSetSpec{Selector: Selector("app=" + name), Template: Template(name, requests, options...)},
	}
}

// DaemonSet adds a DaemonSet, without pods.
func (s *Scene) DaemonSet(name, requests string, options ...PodOption) {
	s.DaemonSets = append(s.DaemonSets, *NewDaemonSet(metav1.NamespaceDefault, name, requests, options...))
}

// Budget adds a PodDisruptionBudget for an app, named after it.
func (s *Scene) Budget(app string, disruptionsAllowed int32) *policyv1.PodDisruptionBudget {
	s.PDBs = append(s.PDBs, policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: Selector("app=" + app)},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: disruptionsAllowed},
	})
	return &s.PDBs[len(s.PDBs)-1]
}
