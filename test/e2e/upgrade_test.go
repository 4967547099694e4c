package e2e

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/policy/source/gittest"
	"github.com/podtide/podtide/internal/sandbox"
)

func TestAnUpgradeLosesAndDisruptsNothing(t *testing.T) {
	t.Parallel()
	if *recordRelease != "" && !t.Run("record", func(t *testing.T) { record(t, *recordRelease, *releasedBinary) }) {
		return
	}
	recordings, err := filepath.Glob("testdata/upgrade/*.yaml")
	must(t, errors.Join(err, same(true, len(recordings) > 0)))
	for _, path := range recordings {
		t.Run("from "+strings.TrimSuffix(filepath.Base(path), ".yaml"), func(t *testing.T) { upgradeFrom(t, path) })
	}
}

func upgradeFrom(t *testing.T, path string) {
	c := freshClusterWith(t, sandbox.Options{Clock: upgradeHour(24 + 22)})
	stored := restore(c, path)
	steady, booting := &pool{c, steadyPool}, &pool{c, bootingPool}
	revision := steady.pods("api")[0].Annotations[v1alpha1.AnnotationRevision]
	machine := booting.requests()[0].Name
	draining := sets.New[string]()
	for _, name := range []string{consolidatedPool, deletedPool} {
		draining.Insert((&pool{c, name}).pods("moves")[0].Spec.NodeName)
	}

	t.Log("this build starts while git is down, and serves the stored revision with the stored certificate")
	repository := gittest.New(t)
	repository.Down.Store(true)
	must(t, c.RestartWebhook(t.Context(), "--policies="+repository.URL+"?ref=main"))
	must(t, c.Process(sandbox.Controllers).Start(t.Context()))
	c.eventually("the stored revision", func() error { return admitsAsReleased(steady, revision) })

	t.Log("the drains finish or are undone, and all else stays as it was")
	waitForDrain(&pool{c, consolidatedPool})
	waitForDrain(&pool{c, deletedPool})
	(&pool{c, deletedPool}).hasNodes("small")
	c.eventually("a decision on each sleeping workload", func() error {
		return same(3.0, c.metric(sandbox.Controllers, "podtide_hours_workloads", "state=asleep"))
	})
	waitForNight(steady)
	must(t, same(0, len(booting.nodes())))
	must(t, errors.Join(nothingWasLost(c, stored, draining), nothingWasLaunched(c, stored)))

	t.Log("in the morning the workloads wake, and the machine that was booting takes its pod")
	finishBoot(booting)
	must(t, c.SetClock(t.Context(), upgradeHour(48+9)))
	waitForMorning(steady)
	must(t, same(machine, booting.running("waits", 1)[0].Spec.NodeName))
	podsAndNodes := slices.DeleteFunc(slices.Clone(stored), func(o *unstructured.Unstructured) bool { return o.GetKind() != "Pod" && o.GetKind() != "Node" })
	must(t, errors.Join(nothingWasLost(c, podsAndNodes, draining), nothingWasLaunched(c, stored)))
}

// admitsAsReleased checks that a new pod gets the scenario's own policy, and the mirror of its global ConfigMap.
func admitsAsReleased(p *pool, revision string) error {
	pod := p.admitted(p.name, client.DryRunAll)
	return errors.Join(
		same(revision, pod.Annotations[v1alpha1.AnnotationRevision]), same("released", pod.Labels["mark"]), same(1, len(pod.Spec.Containers[0].EnvFrom)),
	)
}

func waitForNight(p *pool) {
	p.waitForReplicas(p.name, "api=2/ web=0/3 db=1/2")
	p.waitForField(p.name, "cronjob/report", "{.spec.suspend}", "true")
	p.waitForField("", "schedule/office", "{.status.state}", "asleep")
	p.eventually("the sleeping workloads' pods to be deleted", func() error { return same([]int{0, 1}, []int{len(p.pods("web")), len(p.pods("db"))}) })
}

func waitForMorning(p *pool) {
	p.waitForReplicas(p.name, "api=2/ web=3/ db=2/")
	p.waitForField(p.name, "cronjob/report", "{.spec.suspend}", "false")
	p.running("web", 3)
	p.running("db", 2)
}

// waitForDrain accepts either outcome: the node and its machine are gone, or the node is back in service.
func waitForDrain(p *pool) {
	p.eventually("the drain in group "+p.name+" to end", func() error {
		nodes := p.nodes()
		for _, node := range nodes {
			if node.Spec.Unschedulable || node.Annotations[v1alpha1.AnnotationDrainingSince] != "" {
				return fmt.Errorf("node %s is still draining", node.Name)
			}
		}
		return errors.Join(same(len(nodes), len(p.machines())), same(len(nodes), len(p.requests())))
	})
	p.running("moves", 1)
}

// finishBoot backdates the simulated machine, so that its boot time has passed.
func finishBoot(p *pool) {
	machine := p.machines()[0]
	for key, text := range machine.Data {
		machine.Data[key] = shiftTimes(text, time.Now(), -time.Hour)
	}
	must(p.t, p.Update(p.t.Context(), &machine))
}

func nothingWasLaunched(c *cluster, stored []*unstructured.Unstructured) error {
	var requests v1alpha1.NodeRequestList
	must(c.t, c.List(c.t.Context(), &requests))
	var errs []error
	for _, request := range requests.Items {
		if !slices.ContainsFunc(stored, func(o *unstructured.Unstructured) bool { return o.GetUID() == request.UID }) {
			errs = append(errs, fmt.Errorf("NodeRequest %s is new", request.Name))
		}
	}
	machines := strings.Fields(c.kubectl("get", "configmaps", "-n", v1alpha1.DefaultNamespace, "-l", v1alpha1.LabelSimulatedGroup, "-o", "name"))
	return errors.Join(append(errs, same(len(requests.Items), len(machines)), same(0.0, c.metric(sandbox.Controllers, "podtide_launches_total")))...)
}

// keptFields may gain entries, but must keep all that the release stored in them.
var keptFields = []string{
	"metadata.uid", "metadata.labels", "metadata.annotations", "metadata.finalizers", "spec", "data", "binaryData",
	"status.providerID", "status.nodeName", "status.learned", "status.saved",
}

// nothingWasLost skips the nodes that were being drained, and their machines and pods.
func nothingWasLost(c *cluster, stored []*unstructured.Unstructured, draining sets.Set[string]) error {
	var errs []error
	for _, before := range stored {
		node, _, _ := unstructured.NestedString(before.Object, "spec", "nodeName")
		if before.GetKind() == "Lease" || draining.HasAny(node, strings.TrimPrefix(before.GetName(), "machine-")) {
			continue
		}
		name, now := before.GetKind()+" "+client.ObjectKeyFromObject(before).String(), &unstructured.Unstructured{}
		now.SetGroupVersionKind(before.GroupVersionKind())
		if err := c.Get(c.t.Context(), client.ObjectKeyFromObject(before), now); err != nil || now.GetDeletionTimestamp() != nil {
			errs = append(errs, errors.Join(fmt.Errorf("%s was deleted", name), err))
			continue
		}
		// The webhook rewrites these: the status of the policy source, and the report on unmutated pods.
		unstructured.RemoveNestedField(before.Object, "data", "status.json")
		unstructured.RemoveNestedField(before.Object, "data", "report.json")
		for _, field := range keptFields {
			was, _, _ := unstructured.NestedFieldNoCopy(before.Object, strings.Split(field, ".")...)
			is, _, _ := unstructured.NestedFieldNoCopy(now.Object, strings.Split(field, ".")...)
			errs = append(errs, stillHolds(name+": "+field, was, is))
		}
		// Anything added here would restart the pods.
		was, _, _ := unstructured.NestedFieldNoCopy(before.Object, "spec", "template")
		is, _, _ := unstructured.NestedFieldNoCopy(now.Object, "spec", "template")
		errs = append(errs, same(was, is), same(isCordoned(before), isCordoned(now)))
	}
	return errors.Join(errs...)
}

func isCordoned(node *unstructured.Unstructured) bool {
	cordoned, _, _ := unstructured.NestedBool(node.Object, "spec", "unschedulable")
	return cordoned
}

func stillHolds(path string, was, is any) error {
	var errs []error
	switch was := was.(type) {
	case nil:
	case map[string]any:
		fields, _ := is.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(was)) {
			errs = append(errs, stillHolds(path+"."+key, was[key], fields[key]))
		}
	case []any:
		items, _ := is.([]any)
		for _, item := range was {
			if !slices.ContainsFunc(items, func(candidate any) bool { return stillHolds(path, item, candidate) == nil }) {
				errs = append(errs, fmt.Errorf("%s has lost %v", path, item))
			}
		}
	default:
		if was != is {
			return fmt.Errorf("%s was %.80q and is %.80q", path, fmt.Sprint(was), fmt.Sprint(is))
		}
	}
	return errors.Join(errs...)
}
