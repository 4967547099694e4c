package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/policy/source/gittest"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
	"github.com/podtide/podtide/webhook"
)

var (
	recordRelease  = flag.String("record-release", "", "first write testdata/upgrade/NAME.yaml, by running -released-binary")
	releasedBinary = flag.String("released-binary", "", "the absolute path of that release's podtide")
)

// recording is what a release had stored when it was stopped.
type recording struct {
	StoppedAt metav1.Time `json:"stoppedAt"`
	// Objects come after those whose UIDs they hold.
	Objects []*unstructured.Unstructured `json:"objects"`
}

// Each part of the scenario has a NodeGroup and a namespace of this name.
const (
	steadyPool   = "steady"
	unneededPool = "unneeded"
	// consolidatedPool has a drain that the planner began, and deletedPool one that began by deleting a NodeRequest.
	consolidatedPool = "consolidated"
	deletedPool      = "deleted"
	bootingPool      = "booting"
)

var upgradePools = []string{steadyPool, unneededPool, consolidatedPool, deletedPool, bootingPool}

// upgradeHour counts from the start of a Monday on the working-hours clock, long before any recording.
func upgradeHour(h int) time.Time { return time.Date(2025, 3, 17, h, 0, 0, 0, time.UTC) }

// record runs a released binary until each of its features is in the middle of its work, stops it, and saves what it stored.
func record(t *testing.T, release, binary string) {
	c := releasedCluster(t, binary)
	pools := map[string]*pool{}
	for _, name := range upgradePools {
		c.kubectl("create", "namespace", name)
		c.waitForOutput("serviceaccount/default", "get", "serviceaccounts", "-n", name, "-o", "name")
		pools[name] = &pool{c, name}
	}
	serveRevisionAndMirror(pools[steadyPool])
	sleepForASecondNight(pools[steadyPool])
	leaveNodeUnneeded(pools[unneededPool])
	c.apply(refuseEvictions)
	beginConsolidation(pools[consolidatedPool])
	beginDeletion(pools[deletedPool])
	beginBoot(pools[bootingPool])
	must(t, errors.Join(c.Process(sandbox.Controllers).Stop(), c.Process(sandbox.Webhook).Stop()))

	text, err := yaml.Marshal(recording{metav1.Now(), storedObjects(c)})
	must(t, err)
	header := fmt.Sprintf("# What release %s stored. README.md says how this file is written; do not edit it.\n", release)
	must(t, os.WriteFile(filepath.Join("testdata", "upgrade", release+".yaml"), append([]byte(header), text...), 0o644))
}

func releasedCluster(t *testing.T, binary string) *cluster {
	if binary == "" {
		t.Fatal("-record-release needs -released-binary")
	}
	s, err := sandbox.Start(t.Context(), sandbox.Options{Dir: t.TempDir(), Podtide: binary, Clock: upgradeHour(12)})
	must(t, err)
	t.Cleanup(func() {
		showLogsOnFailure(t, s)
		must(t, s.Stop())
	})
	// The sandbox has this checkout's CRDs, which would add their defaults to what is stored.
	_, _, err = outputOf(exec.CommandContext(t.Context(), binary, "apply-crds", "--kubeconfig", s.Kubeconfig()))
	must(t, err)
	return connect(t, s)
}

func serveRevisionAndMirror(p *pool) {
	repository := gittest.New(p.t)
	commit := repository.Commit(map[string]string{"mark.rego": labelling("released")})
	p.create(
		&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "podtide-git"},
			Data:       map[string][]byte{"token": []byte(gittest.Token), "ca.crt": repository.CA},
		},
		&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "region", Labels: map[string]string{v1alpha1.LabelGlobalEnv: "true"}},
			Data:       map[string]string{"REGION": "north"},
		},
	)
	p.kubectl("label", "namespace", p.name, v1alpha1.LabelInject+"="+v1alpha1.ModeEnabled)
	must(p.t, p.RestartWebhook(p.t.Context(), "--policies="+repository.URL+"?ref=main"))
	p.eventually("the revision and the mirror", func() error { return admitsAsReleased(p, commit) })
}

// sleepForASecondNight leaves the first night's savings in the Schedule's status.
func sleepForASecondNight(p *pool) {
	p.group(smallMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.Reserved = scene.Resources("cpu=200m") }))
	p.deploy("api", 2, "cpu=500m")
	p.kubectl("label", "deployment", "api", "-n", p.name, v1alpha1.LabelSchedule+"="+v1alpha1.ScheduleAlways)
	p.kubectl("annotate", "deployment", "api", "-n", p.name, v1alpha1.AnnotationRestartCron+"=0 3 1 1 *")
	p.deploy("web", 3, "cpu=500m")
	p.apply(schedule("office", "UTC", "Mon-Fri 08:00-19:00", "2025-12-25"))
	p.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {podtide.io/asleep-replicas: "1"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {nodeSelector: {podtide.io/node-group: %s}, containers: [{name: db, image: db}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "0 0 30 2 *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report}]}}}}
`, p.name), "-n", p.name, "--server-side")
	p.kubectl("label", "namespace", p.name, v1alpha1.LabelSchedule+"=office")
	p.running("api", 2)
	for day := range 2 {
		must(p.t, p.SetClock(p.t.Context(), upgradeHour(24*day+12)))
		waitForMorning(p)
		must(p.t, p.SetClock(p.t.Context(), upgradeHour(24*day+20)))
		waitForNight(p)
	}
}

func leaveNodeUnneeded(p *pool) {
	p.group(smallMachine)
	p.deploy("gone", 1, "cpu=1")
	p.running("gone", 1)
	p.kubectl("delete", "deployment", "gone", "-n", p.name)
	waitForNodeWith(p, v1alpha1.AnnotationUnneededSince)
}

// refuseEvictions stalls each drain. It is not recorded, so the next release can finish them.
const refuseEvictions = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refuse-evictions}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: ["*"], operations: [CREATE], resources: [pods/eviction]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refuse-evictions}
spec: {policyName: refuse-evictions, validationActions: [Deny]}
`

// twoNodes runs "moves" on one node, and "stays" on another that has free capacity for it.
func twoNodes(p *pool) {
	p.group(smallMachine)
	p.deploy("moves", 1, "cpu=1")
	p.running("moves", 1)
	p.deploy("filler", 1, "cpu=2500m")
	p.running("filler", 1)
	p.deploy("stays", 1, "cpu=2", scene.Annotated(v1alpha1.AnnotationDoNotDisrupt+"=true"))
	p.running("stays", 1)
	p.kubectl("delete", "deployment", "filler", "-n", p.name, "--cascade=foreground")
}

func beginConsolidation(p *pool) {
	twoNodes(p)
	p.editGroup(`{"scaleDown": {"underusedAfter": "1s"}}`)
	waitForNodeWith(p, v1alpha1.AnnotationDrainingSince)
}

func beginDeletion(p *pool) {
	twoNodes(p)
	p.kubectl("delete", "noderequest", p.pods("moves")[0].Spec.NodeName, "--wait=false")
	waitForPhase(p, v1alpha1.PhaseDraining)
}

// beginBoot launches a machine that boots for longer than the test runs.
func beginBoot(p *pool) {
	p.group(smallMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.BootTime = scene.Duration("10m") }))
	p.deploy("waits", 1, "cpu=1")
	waitForPhase(p, v1alpha1.PhaseLaunched)
}

func waitForNodeWith(p *pool, annotation string) {
	p.eventually("a node with "+annotation, func() error {
		return same(true, slices.ContainsFunc(p.nodes(), func(node corev1.Node) bool { return node.Annotations[annotation] != "" }))
	})
}

func waitForPhase(p *pool, phase v1alpha1.Phase) {
	p.eventually(fmt.Sprint("a NodeRequest in the phase ", phase), func() error {
		return same(true, slices.ContainsFunc(p.requests(), func(request v1alpha1.NodeRequest) bool { return request.Status.Phase == phase }))
	})
}

// storedKinds are in the order in which they can be restored. Pods precede Nodes, so that no scheduler sees a node as emptier than it is.
const storedKinds = "namespaces,serviceaccounts,configmaps,secrets,leases,schedules,nodegroups," +
	"deployments,statefulsets,cronjobs,replicasets,controllerrevisions,pods,noderequests,nodes"

func storedObjects(c *cluster) (objects []*unstructured.Unstructured) {
	var list unstructured.UnstructuredList
	must(c.t, list.UnmarshalJSON([]byte(c.kubectl("get", storedKinds, "--all-namespaces", "--show-managed-fields", "-o", "json"))))
	for _, object := range list.Items {
		if !belongsToScenario(&object) {
			continue
		}
		object.SetResourceVersion("")
		// Podtide reads managed fields only on workloads.
		if !slices.Contains([]string{"Deployment", "StatefulSet", "CronJob"}, object.GetKind()) {
			object.SetManagedFields(nil)
		}
		if object.GetKind() == "Secret" {
			must(c.t, unstructured.SetNestedField(object.Object, "", "data", corev1.TLSPrivateKeyKey))
		}
		objects = append(objects, &object)
	}
	return objects
}

// belongsToScenario excludes the objects that every sandbox creates for itself.
func belongsToScenario(object *unstructured.Unstructured) bool {
	name, namespace := object.GetName(), object.GetNamespace()
	switch object.GetKind() {
	case "Namespace":
		return slices.Contains(upgradePools, name)
	case "ConfigMap":
		return name != "kube-root-ca.crt" && (namespace == v1alpha1.DefaultNamespace || slices.Contains(upgradePools, namespace))
	case "Secret":
		return name == webhook.SecretName
	case "Lease":
		return strings.HasPrefix(name, "podtide-") && name != v1alpha1.Scheduler
	}
	return namespace == "" || slices.Contains(upgradePools, namespace)
}
