package main

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/test/bench/scaling"
	"github.com/podtide/podtide/test/scene"
)

const namespace = "apps"

var zones = []v1alpha1.LabelValue{"us-east-1a", "us-east-1b", "us-east-1c"}

// platform has AWS's us-east-1 on-demand prices, and about what EKS leaves allocatable.
func platform() scaling.Platform {
	return scaling.Platform{
		Groups: []*v1alpha1.NodeGroup{scene.NewGroup("general", scene.Zones(zones...),
			scene.Machine("c6i.xlarge", "cpu=3920m memory=6584Mi pods=58", 0.17),
			scene.Machine("c6i.2xlarge", "cpu=7910m memory=14162Mi pods=58", 0.34),
			scene.Machine("c6i.4xlarge", "cpu=15890m memory=27381Mi pods=234", 0.68),
			scene.Machine("m6i.xlarge", "cpu=3920m memory=14162Mi pods=58", 0.192),
			scene.Machine("m6i.2xlarge", "cpu=7910m memory=29317Mi pods=58", 0.384),
			scene.Machine("m6i.4xlarge", "cpu=15890m memory=57691Mi pods=234", 0.768),
			scene.Machine("r6i.xlarge", "cpu=3920m memory=29317Mi pods=58", 0.252),
			scene.Machine("r6i.2xlarge", "cpu=7910m memory=59627Mi pods=58", 0.504),
			scene.Machine("r6i.4xlarge", "cpu=15890m memory=118312Mi pods=234", 1.008))},
		DaemonSets: []*appsv1.DaemonSet{
			scaling.NewDaemonSet("network", "cpu=150m memory=128Mi"),
			scaling.NewDaemonSet("monitoring", "cpu=100m memory=256Mi"),
		},
	}
}

var (
	serviceSizes = []string{
		"cpu=100m memory=256Mi", "cpu=250m memory=512Mi", "cpu=250m memory=1Gi", "cpu=500m memory=1Gi", "cpu=500m memory=2Gi",
		"cpu=500m memory=4Gi", "cpu=1 memory=1Gi", "cpu=1 memory=2Gi", "cpu=1 memory=4Gi", "cpu=2 memory=4Gi",
	}
	serviceReplicas = []int32{1, 1, 2, 2, 2, 3, 3, 4, 6, 10}
	databaseSizes   = []string{"cpu=500m memory=4Gi", "cpu=1 memory=8Gi", "cpu=2 memory=8Gi", "cpu=2 memory=16Gi"}
)

// workload is a Deployment, or a StatefulSet with a zonal volume for each pod.
type workload struct {
	name                string
	replicas            int32
	template            corev1.PodTemplateSpec
	stateful, hasBudget bool
}

// newWorkloads returns workloads with that many pods in all: one StatefulSet for every hundred or part of it, and Deployments.
func newWorkloads(pods int, seed uint64) (workloads []workload) {
	random := rand.New(rand.NewPCG(seed, uint64(pods)))
	for left := int32(pods); left > 0; {
		w := workload{name: fmt.Sprint("app-", len(workloads)), stateful: 100*len(workloads) < pods}
		app := "app=" + w.name
		if w.stateful {
			w.replicas, w.hasBudget = min(left, int32(len(zones))), true
			w.template = scene.Template(w.name, pick(random, databaseSizes), scene.Avoids(app, scene.Host))
		} else {
			w.replicas = min(left, pick(random, serviceReplicas))
			var rules []scene.PodOption
			switch rule := random.Float64(); {
			case w.replicas > 1 && rule < 0.3:
				rules = append(rules, scene.Spreads(app, scene.Zone))
			case w.replicas > 1 && w.replicas <= 4 && rule < 0.5:
				rules = append(rules, scene.Avoids(app, scene.Host))
			}
			w.hasBudget = w.replicas > 1 && random.Float64() < 0.5
			w.template = scene.Template(w.name, pick(random, serviceSizes), rules...)
		}
		workloads, left = append(workloads, w), left-w.replicas
	}
	return workloads
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

const volumeName = "data"

// volume returns the claim and the volume of a StatefulSet's pod. Each pod's are in another zone.
func (w workload) volume(i int) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim, volume := scene.NewEBS(namespace, fmt.Sprint(volumeName, "-", w.name, "-", i), string(zones[i%len(zones)]))
	// The kwok provider, unlike Karpenter's AWS one, does not know the EBS driver's own zone label.
	volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Key = scene.Zone
	return claim, volume
}

func (w workload) objects() (objects []client.Object) {
	meta, app := metav1.ObjectMeta{Namespace: namespace, Name: w.name}, "app="+w.name
	if w.hasBudget {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: scene.Selector(app), MaxUnavailable: new(intstr.FromInt32(1))},
		})
	}
	if !w.stateful {
		return append(objects, &appsv1.Deployment{
			ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &w.replicas, Selector: scene.Selector(app), Template: *w.template.DeepCopy()},
		})
	}
	return append(objects, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas: &w.replicas, Selector: scene.Selector(app), Template: *w.template.DeepCopy(), PodManagementPolicy: appsv1.ParallelPodManagement,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*scene.NewClaim("", volumeName, "")},
	}})
}

// freshPlan is the hourly cost of Podtide's plan for the workloads in an empty cluster.
func freshPlan(workloads []workload) (float64, error) {
	var snapshot plan.Snapshot
	for _, w := range workloads {
		for i := range int(w.replicas) {
			pod := scaling.PendingPod(namespace, w.template, i)
			if w.stateful {
				claim, volume := w.volume(i)
				scene.Claims(claim.Name)(pod)
				snapshot.Claims, snapshot.Volumes = append(snapshot.Claims, *claim), append(snapshot.Volumes, *volume)
			}
			snapshot.Pods = append(snapshot.Pods, pod)
		}
	}
	return platform().FreshPlan(snapshot)
}
