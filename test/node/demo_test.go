//go:build node

package node

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/demo"
	"github.com/podtide/podtide/internal/sandbox/node"
)

// The demo scales two simulated groups from zero, back to zero for the night, and up again.
func TestTheChartRunsTheDemoAndUninstallsCleanly(t *testing.T) {
	onRealNodes(t, func(c *cluster) {
		r := c.newRelease("podtide", v1alpha1.DefaultNamespace)
		r.install(append(clockAt(demo.Opening), "--set", "nodes.simulated=true")...)
		r.checkReplicasAreSpread()

		var output strings.Builder
		if err := demo.Play(t.Context(), r, &output); err != nil {
			t.Fatalf("%v\n%s", err, &output)
		}
		must(t, mentions(r.run("", commandInImage(t), "doctor"), "v1.34"))
		r.checkPodsWentToTheirReservations()

		r.checkUninstallLeavesNothingStuck()
	})
}

func (r *release) checkReplicasAreSpread() {
	nodesOf := map[string]sets.Set[string]{}
	for _, pod := range r.ownPods() {
		component := pod.Labels[v1alpha1.LabelComponent]
		nodesOf[component] = nodesOf[component].Union(sets.New(pod.Spec.NodeName))
	}
	both := sets.New(node.Names...)
	must(r.t, same(map[string]sets.Set[string]{"webhook": both, "controllers": both, "scheduler": both}, nodesOf))
}

func (r *release) checkPodsWentToTheirReservations() {
	var metrics string
	for _, pod := range r.ownPods() {
		if pod.Labels[v1alpha1.LabelComponent] == "scheduler" {
			metrics += r.kubectl("get", "--raw", "/api/v1/namespaces/"+r.namespace+"/pods/"+pod.Name+":8080/proxy/metrics")
		}
	}
	if !regexp.MustCompile(`podtide_placement_decisions_total\{outcome="reserved"\} [1-9]`).MatchString(metrics) {
		r.t.Error("neither extender has sent a pod to its reservation")
	}
}

func (r *release) checkUninstallLeavesNothingStuck() {
	// Set up what can block an uninstall: a sleeping workload, a pending pod, a blocked drain, and a group with deletionPolicy Delete.
	r.kubectl("annotate", "-n", "shop", "deployment/web", v1alpha1.AnnotationAsleepUntil+"=2099-01-01T00:00:00Z")
	r.kubectl("create", "deployment", "-n", "shop", "huge", "--image=app", "--replicas=0")
	r.kubectl("set", "resources", "-n", "shop", "deployment/huge", "--requests=cpu=999")
	r.kubectl("scale", "-n", "shop", "deployment/huge", "--replicas=1")
	r.kubectl("patch", "nodegroup", "gpu", "--type=merge", `-p={"spec":{"deletionPolicy":"Delete"}}`)
	r.kubectl("annotate", "-n", "shop", "pod", "-l", "app in (notebook,db)", v1alpha1.AnnotationDoNotDisrupt+"=true")
	r.kubectl("delete", "noderequests", "-l", v1alpha1.LabelNodeGroup+"=gpu", "--wait=false")
	state := func() string {
		return r.kubectl("get", "-n", "shop", "deployment/web", "-o=jsonpath=web={.spec.replicas} ") +
			r.kubectl("get", "-n", "shop", "pods", "-l", "app=huge", "-o=jsonpath=huge={.items[*].spec.schedulerName} ") +
			r.kubectl("get", "nodes", "-l", v1alpha1.LabelNodeGroup+"=gpu", "-o=jsonpath=gpu={.items[*].metadata.labels.sku} cordoned={.items[*].spec.unschedulable} ") +
			r.kubectl("get", "nodegroup", "gpu", "-o=jsonpath=finalizers={.metadata.finalizers[*]}")
	}
	r.eventually("everything that can block an uninstall", func() error {
		return same("web=0 huge=podtide-scheduler gpu=gpu cordoned=true finalizers=podtide.io/machine", state())
	})
	must(r.t, r.containers.missingPermissions())

	r.helm("uninstall", r.name, "-n", r.namespace, timeoutFlag)
	r.eventually("a cluster that works without Podtide", func() error {
		return same("web=3 huge=default-scheduler gpu=gpu cordoned= finalizers=", state())
	})
	must(r.t, same("", r.kubectl("get", "mutatingwebhookconfigurations,noderequests,clusterroles,clusterrolebindings,priorityclasses", "-l", v1alpha1.LabelApp+"="+v1alpha1.App, "-o=name")))
	must(r.t, same("", r.kubectl("get", "noderequests", "-o=name")))
	must(r.t, mentions(r.kubectl("get", "nodegroups", "-o=name"), "general", "gpu"))
	r.kubectl("delete", "-f", chartDir+"/crds", timeoutFlag)
	r.eventually("Podtide's pods gone", func() error { return same("", r.kubectl("get", "pods", "-n", r.namespace, "-o=name")) })
	r.kubectl("delete", "namespace", r.namespace, timeoutFlag)
}
