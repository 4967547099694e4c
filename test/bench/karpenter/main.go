// Command karpenter times one solve by Karpenter's scheduler, for comparison with Podtide's planner.
// It is a separate module, so that Podtide does not depend on Karpenter. It reads a JSON list of
// pods on stdin, plans them on Karpenter's 400 fake machine types, and prints the result as JSON.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	fakeclient "sigs.k8s.io/controller-runtime/pkg/client/fake"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/fake"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/test"
)

type result struct {
	Seconds, CPUSeconds, Cost float64
	Nodes, Refused            int
}

func main() {
	ctrllog.SetLogger(logr.Discard())
	var pods []*corev1.Pod
	if err := json.NewDecoder(os.Stdin).Decode(&pods); err != nil {
		log.Fatal(err)
	}
	solved, err := solve(options.ToContext(context.Background(), test.Options()), pods)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(solved)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func solve(ctx context.Context, pods []*corev1.Pod) (result, error) {
	const machineTypes, workers = 400, 5
	pool, provider, api := test.NodePool(), fake.NewCloudProvider(), fakeclient.NewFakeClient()
	pool.Spec.Limits = nil
	provider.InstanceTypes = fake.InstanceTypes(machineTypes)
	pools, offered := []*karpv1.NodePool{pool}, map[string][]*cloudprovider.InstanceType{pool.Name: provider.InstanceTypes}
	cluster := state.NewCluster(clock.RealClock{}, api, provider)
	parallel := scheduling.NumConcurrentReconciles(workers)
	topology, err := scheduling.NewTopology(ctx, api, cluster, nil, pools, offered, pods, parallel)
	if err != nil {
		return result{}, fmt.Errorf("build topology: %w", err)
	}
	scheduler := scheduling.NewScheduler(ctx, api, pools, cluster, nil, topology, offered, nil, events.NewRecorder(&record.FakeRecorder{}), clock.RealClock{}, nil, nil, parallel)

	// As in Karpenter's own benchmark, the set-up above is not timed.
	started, used := time.Now(), cpuSeconds()
	plan, err := scheduler.Solve(ctx, pods)
	solved := result{Seconds: time.Since(started).Seconds(), CPUSeconds: cpuSeconds() - used, Nodes: len(plan.NewNodeClaims), Refused: len(plan.PodErrors)}
	for _, claim := range plan.NewNodeClaims {
		cheapest := math.Inf(1)
		for _, machine := range claim.InstanceTypeOptions {
			for _, offering := range machine.Offerings.Compatible(claim.Requirements) {
				cheapest = min(cheapest, offering.Price)
			}
		}
		solved.Cost += cheapest
	}
	return solved, err
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
