package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/scene"
)

// The team's namespaces. Production never sleeps.
const (
	production  = "production"
	development = "development"
	notebooks   = "notebooks"
)

type workload struct {
	namespace, name, requests string
	// replicas is the count in each phase, by its name, for as long as the workload is awake.
	replicas map[string]int32
}

var (
	productionSizes  = []string{"cpu=250m memory=512Mi", "cpu=500m memory=1Gi", "cpu=500m memory=2Gi", "cpu=1 memory=2Gi", "cpu=1 memory=4Gi", "cpu=2 memory=4Gi"}
	developmentSizes = []string{"cpu=100m memory=256Mi", "cpu=250m memory=512Mi", "cpu=250m memory=1Gi", "cpu=500m memory=1Gi", "cpu=500m memory=2Gi", "cpu=1 memory=4Gi"}
)

// newTeam is three tenths production services, six tenths development ones and one tenth notebooks.
func newTeam(size int, seed uint64) []workload {
	random := rand.New(rand.NewPCG(seed, 0))
	team := make([]workload, size)
	for i := range team {
		w := workload{name: fmt.Sprint("app-", i), replicas: map[string]int32{}}
		var replicasIn func(phase) int
		switch tenth := i % 10; {
		case tenth < 3:
			w.namespace, w.requests = production, productionSizes[random.IntN(len(productionSizes))]
			most := float64(2 + random.IntN(9))
			replicasIn = func(p phase) int { return max(2, int(math.Round(most*p.traffic*(0.9+0.2*random.Float64())))) }
		case tenth < 9:
			w.namespace, w.requests = development, developmentSizes[random.IntN(len(developmentSizes))]
			always := 1 + random.IntN(2)
			replicasIn = func(phase) int { return always }
		default:
			w.namespace, w.requests = notebooks, "cpu=3 memory=12Gi nvidia.com/gpu=1"
			// Every other owner stops the notebook after use, with or without Podtide.
			leftRunning := i/10%2 == 0
			replicasIn = func(p phase) int {
				if leftRunning || p.name == peak.name {
					return 1
				}
				return 0
			}
		}
		for _, p := range week {
			w.replicas[p.name] = int32(replicasIn(p))
		}
		w.replicas[warmUp.name] = w.replicas[night.name]
		team[i] = w
	}
	return team
}

func (w workload) deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.name}}
}

// objects gives a production service what a careful team would: a PodDisruptionBudget and a preferred spread over the zones.
func (w workload) objects(first phase) []client.Object {
	app, deployment := "app="+w.name, w.deployment()
	deployment.Spec = appsv1.DeploymentSpec{Replicas: new(w.replicas[first.name]), Selector: scene.Selector(app), Template: scene.Template(w.name, w.requests)}
	if w.namespace != production {
		return []client.Object{deployment}
	}
	deployment.Spec.Template = scene.Template(w.name, w.requests,
		scene.Spreads(app, scene.Zone, func(spread *corev1.TopologySpreadConstraint) { spread.WhenUnsatisfiable = corev1.ScheduleAnyway }))
	return []client.Object{deployment, &policyv1.PodDisruptionBudget{
		ObjectMeta: deployment.ObjectMeta,
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: scene.Selector(app), MaxUnavailable: new(intstr.FromInt32(1))},
	}}
}

// groups have AWS's us-east-1 on-demand prices.
func groups() []*v1alpha1.NodeGroup {
	zones := scene.Zones("us-east-1a", "us-east-1b", "us-east-1c")
	return []*v1alpha1.NodeGroup{
		scene.NewGroup("general", zones,
			scene.Machine("m6i.xlarge", "cpu=3920m memory=14162Mi pods=58", 0.192),
			scene.Machine("m6i.2xlarge", "cpu=7910m memory=29317Mi pods=58", 0.384),
			scene.Machine("c6i.2xlarge", "cpu=7910m memory=14162Mi pods=58", 0.34)),
		scene.NewGroup(gpuGroup, zones, scene.Tainted("nvidia.com/gpu"),
			scene.Machine("g4dn.xlarge", "cpu=3920m memory=14481Mi pods=29 nvidia.com/gpu=1", 0.526)),
	}
}

const gpuGroup = "gpu"

// platform is all that exists before the team's workloads.
func platform(s setup) []client.Object {
	office := &v1alpha1.Schedule{
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec:       v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Mon-Fri 08:00-19:00"}},
	}
	if s.warmsUp {
		office.Spec.WarmUp = scene.Duration("10m")
	}
	objects := []client.Object{office, scene.NewDaemonSet(metav1.NamespaceSystem, "agents", "cpu=200m memory=400Mi", scene.Tolerates(""))}
	for _, name := range []string{production, development, notebooks} {
		labels := map[string]string{v1alpha1.LabelInject: v1alpha1.ModeEnabled}
		if !s.packs {
			labels[v1alpha1.LabelPolicyPrefix+"scheduler"] = v1alpha1.ModeDisabled
		}
		if s.sleeps && name != production {
			labels[v1alpha1.LabelSchedule] = office.Name
		}
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
	}
	for _, group := range groups() {
		objects = append(objects, group)
	}
	return objects
}
