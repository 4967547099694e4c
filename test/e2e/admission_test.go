package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
)

func TestAMutatedPodPassesRestrictedPodSecurityAndAQuota(t *testing.T) {
	c := sharedCluster(t)
	namespace := c.namespace(map[string]string{v1alpha1.LabelInject: "enabled", "pod-security.kubernetes.io/enforce": "restricted"})
	c.kubectl("-n", namespace, "create", "quota", "compute", "--hard=requests.cpu=1,requests.memory=1Gi,limits.cpu=1,limits.memory=1Gi")
	c.eventually("the quota to be enforced", func() error {
		if used := c.kubectl("-n", namespace, "get", "quota", "compute", "-o=jsonpath={.status.used}"); used == "" {
			return errors.New("no usage")
		}
		return nil
	})

	c.apply(`
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {podtide.io/wait-for: "http://web/health?a=1&b=$(id)"}
spec:
  containers:
    - name: web
      image: web
      resources: {limits: {cpu: 100m, memory: 64Mi, nvidia.com/gpu: 1}}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
`, "-n", namespace)

	got := c.kubectl("-n", namespace, "get", "pod", "web", `-o=jsonpath={.metadata.annotations.podtide\.io/applied}
{.spec.schedulerName}
{.spec.tolerations[*].key}
{.spec.initContainers[*].args[*]}
{.status.qosClass}`)
	want := `gpu,scheduler,wait
podtide-scheduler
node.kubernetes.io/not-ready node.kubernetes.io/unreachable nvidia.com/gpu sku
-- http://web/health?a=1&b=$$(id)
Guaranteed`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("stored pod (-want +got):\n%s", diff)
	}
	if c.metric(sandbox.Webhook, "podtide_policy_results_total", "policy=wait", "result=applied") == 0 {
		t.Error("the wait policy was not counted")
	}
}

func TestOnlyNamespacesThatOptInAreMutated(t *testing.T) {
	c := sharedCluster(t)
	for _, test := range []struct {
		name               string
		labels             map[string]string
		scheduler, warning string
	}{
		{"no label", nil, "default-scheduler", ""},
		{"enabled", admissionLabels("enabled"), "podtide-scheduler", ""},
		{"audit", admissionLabels("audit"), "default-scheduler", "Warning: podtide: audit: policy scheduler would change spec.schedulerName\n"},
		{"a misspelt value", admissionLabels("true"), "default-scheduler", `Warning: podtide: label podtide.io/inject: "true" on namespace`},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := c.in(t)
			output := c.kubectl("-n", c.namespace(test.labels), "run", "app", "--image=app", "-o=jsonpath={.spec.schedulerName}")
			if !strings.HasPrefix(output, test.scheduler+test.warning) || test.warning == "" && output != test.scheduler {
				t.Errorf("kubectl printed %q, want %q and %q", output, test.scheduler, test.warning)
			}
		})
	}
}

func TestAClaimCreatedJustBeforeItsPodGivesItsZone(t *testing.T) {
	c := sharedCluster(t)
	namespace := c.namespace(admissionLabels("enabled"))
	for i := range 3 {
		name := fmt.Sprintf("%s-%d", namespace, i)
		c.apply(strings.ReplaceAll(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAME}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-NAME}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [us-east-1b]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: NAME}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: NAME}
---
apiVersion: v1
kind: Pod
metadata: {name: NAME}
spec:
  containers: [{name: db, image: db}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: NAME}}
    - {name: later, persistentVolumeClaim: {claimName: not-yet}}
`, "NAME", name), "-n", namespace)
		got := c.kubectl("-n", namespace, "get", "pod", name, "-o=jsonpath={.spec.affinity..matchExpressions}")
		if want := `[{"key":"topology.kubernetes.io/zone","operator":"In","values":["us-east-1b"]}]`; got != want {
			t.Fatalf("pod %s requires %s, want %s", name, got, want)
		}
	}
}

func TestABadAnnotationIsExplainedInKubectl(t *testing.T) {
	c := sharedCluster(t)
	namespace := c.namespace(admissionLabels("enabled"))
	run := func(name, annotation string) (string, error) {
		return c.tryKubectl("", "-n", namespace, "run", name, "--image=app", "--annotations="+annotation)
	}

	output, err := run("refused", "podtide.io/wait-for=db:5432")
	if err == nil {
		t.Error("a pod with an unparsable podtide.io/wait-for was admitted")
	}
	must(t, mentions(output, `podtide.io/wait-for: "db:5432" is not a target`, "tcp://db:5432"))

	output, err = run("timeout", "podtide.io/wait-timeout=soon")
	must(t, err)
	must(t, mentions(output, "Warning: podtide: ", `podtide.io/wait-timeout: "soon"`, `"5m"`))

	output, err = run("skip", "podtide.io/skip=gpus")
	must(t, err)
	must(t, mentions(output, "Warning: podtide: ", `podtide.io/skip: there is no policy "gpus"`, `"env,gpu"`))

	deployment := func(target string, replicas int) string {
		return c.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {podtide.io/wait-for: %q}}
    spec: {containers: [{name: web, image: web}]}
`, replicas, target), "-n", namespace)
	}
	must(t, mentions(deployment("db", 0), "created", `Warning: podtide: this Deployment's pods will be refused`, `"db" is not a target`))
	must(t, mentions(deployment("tcp://db", 0), "configured", `"tcp://db" is not a target`))
	if output := deployment("tcp://db:5432", 1); strings.Contains(output, "Warning") {
		t.Errorf("a valid annotation got a warning:\n%s", output)
	}
	must(t, mentions(c.kubectl("-n", namespace, "annotate", "deployment", "web", "podtide.io/skip=gpu"), "move it to spec.template.metadata.annotations"))
	if stored := c.kubectl("-n", namespace, "get", "deployment", "web", "-o=jsonpath={.spec.template.spec.initContainers}"); stored != "" {
		t.Errorf("the Deployment itself was changed: %s", stored)
	}
}

func TestPodsStayWithTheDefaultSchedulerWhileThePackingOneIsDown(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	namespace := c.namespace(admissionLabels("enabled"))
	schedulerOfANewPod := func() string {
		return c.kubectl("-n", namespace, "run", "app", "--image=app", "--dry-run=server", "-o=jsonpath={.spec.schedulerName}")
	}
	const fallback = "default-schedulerWarning: podtide: policy scheduler: podtide-scheduler is not running"
	waitFor := func(what, want string) {
		t.Helper()
		c.eventually(what, func() error {
			if got := schedulerOfANewPod(); !strings.HasPrefix(got, want) {
				return fmt.Errorf("%q", got)
			}
			return nil
		})
	}
	waitFor("the packing scheduler to be chosen", "podtide-scheduler")

	c.Process(sandbox.PackingScheduler).Kill()
	c.kubectl("-n", v1alpha1.DefaultNamespace, "patch", "lease", "podtide-scheduler", "--type=merge",
		`-p={"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	waitFor("a stale Lease to be noticed", fallback)

	must(t, c.Delete(t.Context(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "podtide-scheduler"}}))
	must(t, mentions(schedulerOfANewPod(), fallback))

	must(t, c.Process(sandbox.PackingScheduler).Start(t.Context()))
	waitFor("the packing scheduler to be chosen again", "podtide-scheduler")

	must(t, c.Process(sandbox.Webhook).Stop())
	if pod := c.admitted(namespace); pod.Spec.SchedulerName != corev1.DefaultSchedulerName {
		t.Errorf("with the webhook down, a pod got the scheduler %s", pod.Spec.SchedulerName)
	}
}

func TestAnIngressJoinsItsNamespacesLoadBalancerOnCreateAndUpdate(t *testing.T) {
	c := sharedCluster(t)
	namespace := c.namespace(map[string]string{v1alpha1.LabelInject: "enabled", v1alpha1.LabelALBGroup: "dev"})
	group := func(name string) string {
		return c.kubectl("-n", namespace, "get", "ingress", name, `-o=jsonpath={.metadata.annotations.alb\.ingress\.kubernetes\.io/group\.name}`)
	}
	c.kubectl("-n", namespace, "create", "ingress", "new", "--class=alb", "--rule=shop.example.com/=web:80")
	c.kubectl("-n", namespace, "create", "ingress", "moved", "--class=nginx", "--rule=shop.example.com/=web:80")
	before := group("moved")
	c.kubectl("-n", namespace, "patch", "ingress", "moved", `-p={"spec":{"ingressClassName":"alb"}}`)
	if got := []string{group("new"), before, group("moved")}; strings.Join(got, ",") != "dev,,dev" {
		t.Errorf("the groups are %q", got)
	}
}
