package chart

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/podtide/podtide/internal/mutation/kinds"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/sandbox/programs"
	"github.com/podtide/podtide/policies"
	"github.com/podtide/podtide/webhook"
)

// everything switches on each option that adds an object.
var everything = []string{
	"--set=nodes.simulated=true,nodes.autoscalerStatus=true,nodes.podDeletionCost=true,nodes.provisioningRequests=true,networkPolicy.enabled=true,webhook.certificates=cert-manager",
	"--set=monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,hours.scalable={clonesets.apps.kruise.io}",
}

func podOf(t *testing.T, m manifests, component string) corev1.PodTemplateSpec {
	t.Helper()
	return decode[appsv1.Deployment](t, m, "Deployment podtide-system/podtide-"+component).Spec.Template
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTheChartLintsAndRendersTheSameTwice(t *testing.T) {
	_, err := run(t, programs.Helm, append([]string{"lint", "--strict", chartDir}, everything...)...)
	must(t, err)
	first, err := template(t)
	must(t, err)
	if second, _ := template(t); !bytes.Equal(first, second) {
		t.Error("two renderings differ")
	}
}

func TestTheSchedulerHasTheClustersVersion(t *testing.T) {
	for _, reported := range []string{"v1.34.3-eks-113cf36", "v1.34.3-gke.1200", "v1.34.3+k3s1"} {
		expect(t, reported, "registry.k8s.io/kube-scheduler:v1.34.3", podOf(t, render(t, "--kube-version="+reported), "scheduler").Spec.Containers[0].Image)
	}
	// AKS's long-term patches have no stock image, and Argo CD may pass no patch.
	for _, reported := range []string{"v1.30.100", "v1.30.101-akslts", "1.30"} {
		expect(t, reported, "registry.k8s.io/kube-scheduler:v1.30.0", podOf(t, render(t, "--kube-version="+reported), "scheduler").Spec.Containers[0].Image)
	}
}

func TestTheChartAllowsTheKindsThatTheProgramDoes(t *testing.T) {
	want := "--allowed-kinds=" + strings.Join(kinds.DefaultAllowed, ",")
	if args := podOf(t, render(t), "webhook").Spec.Containers[0].Args; !slices.Contains(args, want) {
		t.Errorf("%v lacks %s", args, want)
	}
}

func TestWrongValuesFailNamingTheKey(t *testing.T) {
	for values, key := range map[string]string{
		"replicaCont=3":                                                      "replicaCont",
		"webhook.replicaCount=3":                                             "replicaCount",
		"controllers.replicas=two":                                           "controllers/replicas",
		"webhook.certificates=certmanager":                                   "webhook/certificates",
		"webhook.resources.limits.memory=1GB":                                "resources.limits.memory",
		"webhook.port=8080":                                                  "webhook.port",
		"image.repository=example.com/podtide:1":                             "image/repository",
		"policies.source=./policies":                                         "policies/source",
		"policies.allowedKinds={*}":                                          "policies/allowedKinds",
		"policies.interval=0s":                                               "policies/interval",
		"policies.settings.wait.imag=x":                                      "imag",
		"hours.scalable={clonesets}":                                         "hours/scalable",
		"hours.suspendable={widgets.example.com}":                            "hours/suspendable",
		"hours.prometheus=prometheus:9090":                                   "hours/prometheus",
		"hours.prometheus=http://prometheus.monitoring.svc:9090":             "controllers.dnsPolicy",
		"nodeGroups.a.pausd=true":                                            "nodeGroups.a.pausd",
		"nodeGroups.a.taints[0].efect=NoSchedule":                            "nodeGroups.a.taints[0].efect",
		"nodeGroups.a.provider.awsFleet.subnet=a":                            "awsFleet.subnet",
		"schedules.a.holiday=2026-12-25":                                     "schedules.a.holiday",
		"clusterLimits.a.cpus=8":                                             "clusterLimits.a.cpus",
		"nodeGroups.GPU.maxSize=1":                                           "GPU",
		"policies.source=https://git.example.com/p.git,policies.configMap=p": "policies.configMap",
	} {
		if _, err := template(t, "--set="+values); err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), values, ""), key) {
			t.Errorf("with %s, want an error that names %s; got %v", values, key, err)
		}
	}
}

func TestADisabledComponentLosesItsPodsAndPermissions(t *testing.T) {
	whole := render(t, "--no-hooks").keys()
	extender := []string{"podtide-placement", "podtide-reservations", "Service podtide-system/podtide-scheduler"}
	hours := []string{"podtide-hours", "podtide-view", "podtide-edit", "podtide-schedule-reader"}
	for values, gone := range map[string][]string{
		"scheduler.placement.enabled=false":       extender,
		"scheduler.placement=null":                extender,
		"webhook.enabled=false":                   {"podtide-webhook", "podtide-settings", "MutatingWebhookConfiguration"},
		"nodes.enabled=false":                     append(extender, "podtide-nodes"),
		"hours.enabled=false":                     hours,
		"nodes.enabled=false,hours.enabled=false": slices.Concat(extender, hours, []string{"podtide-nodes", "podtide-controllers"}),
		"scheduler.enabled=false":                 append(extender, "scheduler", "podtide-profile"),
	} {
		want := slices.DeleteFunc(slices.Clone(whole), func(key string) bool {
			return slices.ContainsFunc(gone, func(part string) bool { return strings.Contains(key, part) })
		})
		expect(t, values, want, render(t, "--no-hooks", "--set="+values).keys())
	}
	without := render(t, "--set=scheduler.placement.enabled=false")
	profile := decode[corev1.ConfigMap](t, without, "ConfigMap podtide-system/podtide-profile").Data["config.yaml"]
	expect(t, "the containers, and whether the profile has an extender", []any{1, false}, []any{len(podOf(t, without, "scheduler").Spec.Containers), strings.Contains(profile, "extenders")})
	expect(t, "the components", "--components=hours", podOf(t, render(t, "--set=nodes.enabled=false"), "controllers").Spec.Containers[0].Args[1])
}

func TestAnotherNamespaceTakesThePlaceOfTheUsualOne(t *testing.T) {
	// YAML would read this name as a number.
	text, err := template(t, append(everything, "--namespace=2027")...)
	must(t, err)
	for key, object := range parse(t, text) {
		if strings.Contains(fmt.Sprint(object.Object), "podtide-system") {
			t.Errorf("%s still names podtide-system", key)
		}
	}
	selector := decode[registrationv1.MutatingWebhookConfiguration](t, parse(t, text), "MutatingWebhookConfiguration /podtide").Webhooks[0].NamespaceSelector
	expect(t, "the namespaces that are never sent", []string{"kube-system", "2027"}, selector.MatchExpressions[2].Values)
}

func TestSecretsCanBeReadOnlyByNameInItsOwnNamespace(t *testing.T) {
	all := render(t, append(everything, "--set=policies.secret=deploy-key,policies.source=https://git.example.com/policies.git")...)
	var readable []string
	for _, key := range all.keys() {
		if kind := all[key].GetKind(); kind != "Role" && kind != "ClusterRole" {
			continue
		}
		for _, rule := range decode[rbacv1.Role](t, all, key).Rules {
			if slices.Contains(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), "*") {
				t.Errorf("%s has a wildcard: %v", key, rule)
			}
			if slices.Contains(rule.Resources, "secrets") && !slices.Equal(rule.Verbs, []string{"create"}) {
				readable = append(readable, fmt.Sprint(key, rule.ResourceNames))
			}
		}
	}
	expect(t, "Secrets", []string{"Role podtide-system/podtide-webhook[deploy-key]", "Role podtide-system/podtide-webhook[podtide-webhook-tls]"}, readable)
}

func TestCertManagerIsUsedWhereItIsInstalledOrAskedFor(t *testing.T) {
	const installed = "--api-versions=cert-manager.io/v1"
	for _, tc := range []struct {
		args []string
		want string
	}{
		{nil, ""},
		{[]string{installed}, "podtide-system/podtide-webhook"},
		{[]string{"--set=webhook.certificates=cert-manager"}, "podtide-system/podtide-webhook"},
		{[]string{installed, "--set=webhook.certificates=self-managed"}, ""},
	} {
		all := render(t, tc.args...)
		injectFrom := all["MutatingWebhookConfiguration /podtide"].GetAnnotations()[certmanagerv1.WantInjectAnnotation]
		if expect(t, fmt.Sprint(tc.args), tc.want, injectFrom); injectFrom == "" {
			continue
		}
		serving := decode[certmanagerv1.Certificate](t, all, "Certificate "+injectFrom).Spec
		issuer := decode[certmanagerv1.Issuer](t, all, "Issuer podtide-system/"+serving.IssuerRef.Name).Spec
		authority := decode[certmanagerv1.Certificate](t, all, "Certificate podtide-system/podtide-authority").Spec
		root := decode[certmanagerv1.Issuer](t, all, "Issuer podtide-system/"+authority.IssuerRef.Name).Spec
		expect(t, "the chain",
			[]any{webhook.SecretName, []string{"podtide-webhook.podtide-system.svc"}, authority.SecretName, certmanagerv1.RotationPolicyNever, true},
			[]any{serving.SecretName, serving.DNSNames, issuer.CA.SecretName, authority.PrivateKey.RotationPolicy, authority.IsCA && root.SelfSigned != nil})
	}
}

func TestEveryBuiltInSettingCanBeGivenAsAValue(t *testing.T) {
	defaults, err := policies.BuiltIn.ReadFile("data.yaml")
	must(t, err)
	values := filepath.Join(t.TempDir(), "values.yaml")
	must(t, os.WriteFile(values, []byte("policies:\n  "+strings.ReplaceAll(string(defaults), "\n", "\n  ")), 0o600))
	settings := func(args ...string) string {
		return decode[corev1.ConfigMap](t, render(t, args...), "ConfigMap podtide-system/podtide-settings").Data["data.yaml"]
	}
	_, err = policy.Compile(policy.Files{Installed: []byte(settings("-f", values))})
	must(t, err)

	expect(t, "settings", `settings:
  gpu:
    tolerations: []
  scheduler:
    lease: none
    name: default-scheduler
  wait:
    image: example.com/podtide:v2
    imagePullPolicy: IfNotPresent
`, settings("--set-json=policies.settings.gpu.tolerations=[]", "--set=scheduler.enabled=false,image.repository=example.com/podtide,image.tag=v2"))
}

func TestOptionsReachThePods(t *testing.T) {
	all := render(t, append(everything,
		`--set=controllers.serviceAccount.annotations.azure\.workload\.identity/client-id=abc,webhook.hostNetwork=true,webhook.port=9555`,
		"--set=controllers.env[0].name=A,controllers.env[0].value=b,webhook.nodeSelector.pool=edge,policies.source=https://git.example.com/p.git?ref=$(A)",
	)...)
	hook, controllers := podOf(t, all, "webhook"), podOf(t, all, "controllers")
	expect(t, "the identity", []string{"abc", "true", ""}, []string{
		all["ServiceAccount podtide-system/podtide-controllers"].GetAnnotations()["azure.workload.identity/client-id"],
		controllers.Labels["azure.workload.identity/use"], hook.Labels["azure.workload.identity/use"],
	})
	expect(t, "the host's network", []any{true, corev1.DNSClusterFirstWithHostNet, int32(9555), false},
		[]any{hook.Spec.HostNetwork, hook.Spec.DNSPolicy, hook.Spec.Containers[0].Ports[0].ContainerPort, controllers.Spec.HostNetwork})
	expect(t, "the variables", []string{"GOGC=25 GOMEMLIMIT=1843MiB A=b", "GOGC=400 GOMEMLIMIT=649MiB"}, []string{envOf(t, all, "controllers"), envOf(t, all, "webhook")})
	expect(t, "the selectors", []map[string]string{{"pool": "edge"}, {"kubernetes.io/os": "linux"}}, []map[string]string{hook.Spec.NodeSelector, controllers.Spec.NodeSelector})
	if args := hook.Spec.Containers[0].Args; !slices.Contains(args, "--policies=https://git.example.com/p.git?ref=$$(A)") || !slices.Contains(args, "--webhook-address=:9555") {
		t.Errorf("the webhook's arguments are %q", args)
	}
	for _, component := range []string{"webhook", "controllers", "scheduler"} {
		var opened, served []string
		for _, rule := range decode[networkingv1.NetworkPolicy](t, all, "NetworkPolicy podtide-system/podtide-"+component).Spec.Ingress {
			opened = append(opened, rule.Ports[0].Port.StrVal)
		}
		for _, container := range podOf(t, all, component).Spec.Containers {
			for _, port := range container.Ports {
				served = append(served, port.Name)
			}
		}
		expect(t, component+"'s ports", served, opened)
	}
}

func TestHelmNeverDeletesAGroupThatWouldTerminateItsMachines(t *testing.T) {
	all := render(t, "--set=nodeGroups.a.deletionPolicy=Delete,nodeGroups.b.maxSize=1000000,nodeGroups.c=null")
	policyOf := func(name string) string { return all["NodeGroup /"+name].GetAnnotations()["helm.sh/resource-policy"] }
	expect(t, "the groups", []any{"keep", "", 1e6, true}, []any{policyOf("a"), policyOf("b"), all["NodeGroup /b"].Object["spec"].(map[string]any)["maxSize"], all["NodeGroup /c"] == nil})
	expect(t, "what Argo CD is told", "Delete=false,Prune=false", all["NodeGroup /a"].GetAnnotations()["argocd.argoproj.io/sync-options"])
}

func TestANewCloudIdentityReplacesTheControllers(t *testing.T) {
	const role = `--set=controllers.serviceAccount.annotations.eks\.amazonaws\.com/role-arn=`
	if cmp.Equal(podOf(t, render(t, role+"old"), "controllers"), podOf(t, render(t, role+"new"), "controllers")) {
		t.Error("the pods are the same, so they would keep the old role")
	}
}

func TestAHookThatCannotStartGivesUp(t *testing.T) {
	all := render(t, "--is-upgrade")
	for _, name := range []string{"uninstall", "crds"} {
		expect(t, name, new(int64(300)), decode[batchv1.Job](t, all, "Job podtide-system/podtide-"+name).Spec.ActiveDeadlineSeconds)
	}
}

func TestMoreSleepingKindsCostNoPermissionUnlessTheyAreNamed(t *testing.T) {
	grants := func(all manifests, role string) (resources []string) {
		for _, rule := range decode[rbacv1.ClusterRole](t, all, "ClusterRole /podtide-"+role).Rules {
			resources = append(resources, rule.Resources...)
		}
		return slices.DeleteFunc(resources, func(name string) bool {
			return !slices.Contains([]string{"rayclusters", "widgets", "persistentvolumeclaims", "pods/eviction"}, name)
		})
	}
	expect(t, "the default", []string{}, grants(render(t), "hours"))
	all := render(t, `--set-json={"hours": {"barePods": true, "suspendable": ["rayclusters.ray.io", "widgets.example.com:spec.paused=true"]}}`)
	expect(t, "the controllers' grants", []string{"rayclusters", "widgets", "pods/eviction", "persistentvolumeclaims"}, grants(all, "hours"))
	expect(t, "the uninstall Job's grants", []string{"pods/eviction", "rayclusters", "widgets"}, grants(all, "uninstall"))
	args := podOf(t, all, "controllers").Spec.Containers[0].Args
	expect(t, "the flags", []string{"--suspendable=rayclusters.ray.io,widgets.example.com:spec.paused=true", "--bare-pods"}, args[len(args)-2:])
}

func TestSigningKeysReachTheWebhook(t *testing.T) {
	all := render(t, `--set-json={"policies": {"configMap": "mine", "bundle": "b.tar.gz", "signingKeys": ["ssh-ed25519 AAAA", "-----BEGIN PUBLIC KEY-----\nAA\n"]}}`)
	expect(t, "the keys", "ssh-ed25519 AAAA\n-----BEGIN PUBLIC KEY-----\nAA\n", decode[corev1.ConfigMap](t, all, "ConfigMap podtide-system/podtide-settings").Data["signing-keys"])
	args := podOf(t, all, "webhook").Spec.Containers[0].Args
	expect(t, "the flags", []string{"--policies=/etc/podtide/policies/b.tar.gz", "--signing-keys=/etc/podtide/settings/signing-keys"}, args[len(args)-2:])
}
