package simulation

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/test/bench/scaling"
	"github.com/podtide/podtide/test/scene"
)

// The team's namespaces.
const (
	production  = "production"
	development = "development"
	notebooks   = "notebooks"
	batch       = "batch"
)

func canSleep(namespace string) bool { return namespace == development || namespace == notebooks }

// platform has AWS's us-east-1 on-demand prices.
func platform() (p scaling.Platform) {
	zones := scene.Zones("us-east-1a", "us-east-1b", "us-east-1c")
	p.Groups = append(p.Groups,
		scene.NewGroup("general", zones,
			scene.Machine("m6i.xlarge", "cpu=3920m memory=14162Mi pods=58", 0.192),
			scene.Machine("m6i.2xlarge", "cpu=7910m memory=29317Mi pods=58", 0.384),
			scene.Machine("c6i.2xlarge", "cpu=7910m memory=14162Mi pods=58", 0.34)),
		scene.NewGroup("gpu", zones, scene.Tainted(scaling.GPU),
			scene.Machine("g4dn.xlarge", "cpu=3920m memory=14481Mi pods=29 nvidia.com/gpu=1", 0.526)))
	p.DaemonSets = append(p.DaemonSets, scaling.NewDaemonSet("agents", "cpu=200m memory=400Mi"))
	return p
}

// Team is the workloads whose week is simulated.
type Team []workload

// workload is a Deployment or, in the namespace batch, a Job that is run again and again.
type workload struct {
	namespace, name, requests string
	// replicas is the count in each phase, by its name, for as long as the workload is awake.
	replicas map[string]int32
	// deploys holds the names of the phases in which its pods are replaced by a rollout.
	deploys map[string]bool
}

var (
	productionSizes  = []string{"cpu=250m memory=512Mi", "cpu=500m memory=1Gi", "cpu=500m memory=2Gi", "cpu=1 memory=2Gi", "cpu=1 memory=4Gi", "cpu=2 memory=4Gi"}
	developmentSizes = []string{"cpu=100m memory=256Mi", "cpu=250m memory=512Mi", "cpu=250m memory=1Gi", "cpu=500m memory=1Gi", "cpu=500m memory=2Gi", "cpu=1 memory=4Gi"}
	jobSizes         = []string{"cpu=500m memory=1Gi", "cpu=1 memory=2Gi", "cpu=1 memory=4Gi", "cpu=2 memory=8Gi"}
)

// deployChance is the share of services that are deployed in each phase of working hours.
const deployChance = 0.15

// NewTeam has size Deployments: three tenths production services, six tenths development ones and one tenth notebooks.
// It also has a Job for every ten of them.
func NewTeam(size int, seed uint64, morningTraffic float64) Team {
	random, deploys := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	team := make(Team, size+size/10)
	for i := range team {
		w := workload{name: fmt.Sprint("app-", i), replicas: map[string]int32{}, deploys: map[string]bool{}}
		var replicasIn func(phase) int
		switch tenth := i % 10; {
		case i >= size:
			w.namespace, w.requests = batch, jobSizes[random.IntN(len(jobSizes))]
			replicasIn = func(p phase) int {
				if p.batch {
					return 1 + random.IntN(3)
				}
				return 0
			}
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
		isService := w.namespace == production || w.namespace == development
		for _, p := range week {
			if p == morning {
				p.traffic = morningTraffic
			}
			w.replicas[p.name] = int32(replicasIn(p))
			w.deploys[p.name] = isService && p.open && deploys.Float64() < deployChance
		}
		if w.namespace != batch {
			w.replicas[warmUp.name] = w.replicas[night.name]
		}
		team[i] = w
	}
	return team
}

// running is how many pods the workload has in a phase.
func (w workload) running(p phase, workingHours bool) int32 {
	if workingHours && !p.open && canSleep(w.namespace) {
		return 0
	}
	return w.replicas[p.name]
}

// oracle is the hourly cost of a fresh plan for the phase's pods, as if moving them cost nothing.
func (t Team) oracle(p phase, workingHours bool) (float64, error) {
	var snapshot plan.Snapshot
	for _, w := range t {
		for i := range int(w.running(p, workingHours)) {
			snapshot.Pods = append(snapshot.Pods, scaling.PendingPod(w.namespace, w.template(), i))
		}
	}
	return platform().FreshPlan(snapshot)
}
