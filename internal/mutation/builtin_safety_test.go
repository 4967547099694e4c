package mutation_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podtide/podtide/internal/mutation"
)

const waitsForDB = `annotations: {podtide.io/wait-for: "tcp://db:5432"}`

func limitRange(item string) []string {
	return []string{`kind: LimitRange, metadata: {name: limits, namespace: shop}, spec: {limits: [{` + item + `}]}`}
}

func TestTheWaitContainerFitsWhereverThePodDoes(t *testing.T) {
	const (
		roomy  = `requests: {cpu: 200m, memory: 128Mi}, limits: {cpu: 400m, memory: 256Mi}`
		usual  = `requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 50m, memory: 32Mi}`
		uneven = `wait: {resources: {requests: {cpu: 10m}, limits: {cpu: 100m}}}`
	)
	var stories []story
	for _, test := range []struct{ name, settings, limits, app, want string }{
		{name: "beside a larger container it has the settings' resources", app: roomy, want: usual},
		{name: "a BestEffort pod stays BestEffort"},
		{name: "a pod with no limits gains none", app: `requests: {cpu: 200m}`, want: `requests: {cpu: 50m}`},
		{name: "a small pod does not grow",
			app:  `requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 1, memory: 24Mi}`,
			want: `requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 50m, memory: 24Mi}`},
		{name: "it meets a LimitRange's minimum", limits: `type: Container, min: {cpu: 100m, memory: 1Mi}`,
			app: roomy, want: `requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "a minimum for the whole pod is met already", limits: `type: Pod, min: {cpu: 100m}`, app: roomy, want: usual},
		{name: "it takes no default that is larger than the pod", limits: `type: Container, default: {ephemeral-storage: 4Gi}`,
			app:  `requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 1Gi}`,
			want: `requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 1Gi}`},
		{name: "in a file, it gets the same default limit and so needs the same request", limits: `type: Container, default: {cpu: 500m}`,
			app: `requests: {cpu: 500m}`, want: `requests: {cpu: 500m}`},
		{name: "a setting may have a request below its limit", settings: uneven,
			app: roomy, want: `requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "but not in a Guaranteed pod", settings: uneven,
			app:  `requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1000m, memory: 1Gi}`,
			want: `requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "nor under a LimitRange's ratio", settings: uneven, limits: `type: Container, maxLimitRequestRatio: {cpu: 2}`,
			app: roomy, want: `requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "a limit that the settings leave out is the pod's, as a quota may need one", settings: `wait: {resources: {limits: {cpu: null}}}`,
			app: roomy, want: `requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 400m, memory: 32Mi}`},
	} {
		s := story{
			name: test.name, settings: test.settings, metadata: waitsForDB, spec: elsewhere + `containers: [{name: app, image: app, resources: {` + test.app + `}}]`,
			applied: "wait", want: `initContainers: [` + waitContainerWith(`"--", "tcp://db:5432"`, test.want) + `]`,
		}
		if test.limits != "" {
			s.cluster = limitRange(test.limits)
		}
		stories = append(stories, s)
	}
	tell(t, append(stories, story{
		name: "a tiny sidecar does not starve it", metadata: waitsForDB,
		spec: elsewhere + `containers: [{name: tiny, image: tiny, resources: {requests: {cpu: 1m, memory: 4Mi}, limits: {cpu: 1m, memory: 4Mi}}},
			{name: app, image: app, resources: {` + roomy + `}}]`,
		applied: "wait", want: `initContainers: [` + waitContainerWith(`"--", "tcp://db:5432"`, usual) + `]`,
	}, story{
		name: "it gets requests when another policy gives them to the pod, as a quota may need", metadata: waitsForDB, spec: elsewhere,
		rules:   map[string]string{"own": `defaults contains {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}]}}`},
		applied: "own,wait", want: `containers: [{name: app, image: app, resources: {requests: {cpu: "1"}}}],
			initContainers: [` + waitContainerWith(`"--", "tcp://db:5432"`, `requests: {cpu: 50m}`) + `]`,
	}))
}

func TestAPodThatMayRunOnWindowsDoesNotWait(t *testing.T) {
	const os = "kubernetes.io/os"
	var stories []story
	for name, spec := range map[string]string{
		"by its os":                  `os: {name: windows}`,
		"by a node selector":         `nodeSelector: {kubernetes.io/os: windows}`,
		"by the beta label":          `nodeSelector: {beta.kubernetes.io/os: windows}`,
		"by its Windows build":       `nodeSelector: {node.kubernetes.io/windows-build: "10.0.20348"}`,
		"by affinity":                podAffinity(in(os, "windows")),
		"by one term of two":         podAffinity(in(os, "linux"), in(os, "windows")),
		"by ruling out Linux":        podAffinity(`{key: kubernetes.io/os, operator: NotIn, values: [linux]}`),
		"by its RuntimeClass":        `runtimeClassName: win`,
		"by a toleration":            `tolerations: [{key: os, value: windows, effect: NoSchedule}]`,
		"by a HostProcess container": `containers: [{name: app, image: app, securityContext: {windowsOptions: {hostProcess: true}}}]`,
	} {
		stories = append(stories, story{
			name: name, metadata: waitsForDB, spec: elsewhere + spec,
			cluster:  []string{`apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: win}, handler: h, scheduling: {nodeSelector: {kubernetes.io/os: windows}}`},
			warnings: []string{"policy wait: annotation podtide.io/wait-for is ignored: podtide-wait does not run on Windows"},
		})
	}
	for name, spec := range map[string]string{
		"but one that rules out Windows does":         podAffinity(`{key: kubernetes.io/os, operator: NotIn, values: [windows]}`),
		"and one whose selector outweighs the others": `nodeSelector: {kubernetes.io/os: linux}, tolerations: [{key: os, value: windows}]`,
	} {
		stories = append(stories, story{
			name: name, metadata: waitsForDB, spec: elsewhere + spec, applied: "wait", want: `initContainers: [` + waitContainer(`"--", "tcp://db:5432"`) + `]`,
		})
	}
	tell(t, stories)
}

func spreads(key, more string) string {
	return `topologySpreadConstraints: [{maxSkew: 1, topologyKey: ` + key + `, labelSelector: {}, ` + more + `}]`
}

func TestTheZoneChangesNeitherSpreadNorTheChoiceOfNodes(t *testing.T) {
	const (
		zone   = "topology.kubernetes.io/zone"
		mounts = elsewhere + `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], `
	)
	inB, required := bound("data", volumeAffinity("topology.ebs.csi.aws.com/zone", "b")), podAffinity(in(zone, "b"))
	tell(t, []story{
		{name: "minDomains keeps its domains", cluster: inB, spec: mounts + spreads(zone, `whenUnsatisfiable: DoNotSchedule, minDomains: 3`)},
		{name: "skew is still measured against every node", cluster: inB, spec: mounts + spreads("kubernetes.io/hostname", `whenUnsatisfiable: DoNotSchedule`)},
		{name: "a preference for racks still counts other zones", cluster: inB, spec: mounts + spreads("rack", `whenUnsatisfiable: ScheduleAnyway`)},
		{name: "a constraint that ignores affinity is no obstacle", cluster: inB,
			spec: mounts + spreads(zone, `whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore`), applied: "zone", want: required},
		{name: "nor is a preference for zones", cluster: inB, spec: mounts + spreads(zone, `whenUnsatisfiable: ScheduleAnyway`), applied: "zone", want: required},
		{name: "a node with no zone label stays open to the pod", cluster: append(inB, `kind: Node, metadata: {name: bare}`), spec: mounts,
			applied: "zone", want: podAffinity(in(zone, "b"), `{key: `+zone+`, operator: DoesNotExist}`)},
		{name: "a node with one changes nothing", cluster: append(inB, `kind: Node, metadata: {name: a, labels: {`+zone+`: a}}`), spec: mounts,
			applied: "zone", want: required},
	})
}

func TestGPUTolerationsNeverCostAPodItsPlace(t *testing.T) {
	const (
		asks   = elsewhere + `containers: [` + gpuContainer + `], `
		honors = `whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor`
	)
	allowing := func(list string) string { return `scheduler.alpha.kubernetes.io/tolerationsWhitelist: '` + list + `'` }
	gpuNode := func(taints string) []string {
		return []string{`kind: Node, metadata: {name: gpu}, spec: {taints: [` + taints + `]}, status: {allocatable: {nvidia.com/gpu: "1"}}`}
	}
	const sku = `{key: sku, value: gpu, effect: NoSchedule}`
	tell(t, []story{
		{name: "a pod that reaches no GPU without them gets them", cluster: gpuNode(sku), spec: asks + spreads("zone", honors), applied: "gpu", want: gpuTolerations},
		{name: "so does one whose GPU nodes are yet to be launched", spec: asks + spreads("zone", honors), applied: "gpu", want: gpuTolerations},
		{name: "a constraint that honors taints would count more nodes", cluster: gpuNode(""), spec: asks + spreads("zone", honors), warnings: []string{
			"policy gpu: this pod gets no GPU tolerations, as they would change which nodes its spread constraint with nodeTaintsPolicy: Honor counts; " +
				"write those that it needs, from nvidia.com/gpu, sku",
		}},
		{name: "an author who chose the tolerations gets no warning", cluster: gpuNode(sku), spec: asks + `tolerations: [{key: sku, operator: Exists}], ` + spreads("zone", honors)},
		{name: "a constraint that ignores taints counts those nodes anyway", cluster: gpuNode(""), spec: asks + spreads("zone", `whenUnsatisfiable: DoNotSchedule`),
			applied: "gpu", want: gpuTolerations},
		{name: "only what the namespace allows is tolerated", spec: asks, namespaceAnnotations: allowing(`[{"key": "nvidia.com/gpu", "operator": "Exists"}]`),
			applied: "gpu", want: `tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]`},
		{name: "an allowed value is not every value", spec: asks,
			namespaceAnnotations: allowing(`[{"key": "nvidia.com/gpu", "value": "present"}, {"key": "sku", "value": "gpu", "effect": "NoSchedule"}]`),
			applied:              "gpu", want: `tolerations: [{key: sku, operator: Equal, value: gpu, effect: NoSchedule}]`},
		{name: "an empty list allows all", spec: asks, namespaceAnnotations: allowing(`[]`), applied: "gpu", want: gpuTolerations},
	})
}

func TestGlobalVariablesNeverStopAPod(t *testing.T) {
	global := func(value string) []string {
		return []string{`kind: ConfigMap, metadata: {name: ca, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}, data: {CA: ` + value + `}`}
	}
	leftOut := []string{"policy env: global variables ca are left out, because no container could start with CA: it is over 128 KiB or holds a NUL; remove it"}
	tell(t, []story{
		{name: "Linux starts no program with a variable of over 128 KiB", cluster: global(strings.Repeat("x", 128<<10)), spec: elsewhere, warnings: leftOut},
		{name: "nor with a NUL in one", cluster: global(`"a\0b"`), spec: elsewhere, warnings: leftOut},
		{name: "a kubelet may not create a mirror pod that refers to a ConfigMap", cluster: global("x"),
			metadata: `annotations: {kubernetes.io/config.mirror: abc}`, spec: `nodeName: a`},
	})
}

func TestTheRecordIsLeftOutWhereAnnotationsAreFull(t *testing.T) {
	s := story{metadata: `annotations: {a: ` + strings.Repeat("x", 256<<10-10) + `}`}
	result := must(s.mutator().Mutate(t.Context(), mutation.Request{Object: s.pod(), Namespace: "shop", Defaulted: true}))
	var paths []string
	for _, operation := range result.Patch {
		paths = append(paths, operation.Path)
	}
	if diff := cmp.Diff([]string{"/spec/schedulerName"}, paths); diff != "" {
		t.Errorf("patched (-want +got):\n%s", diff)
	}
}

func TestARefusedTargetIsQuotedWithoutItsCredentials(t *testing.T) {
	var stories []story
	for annotation, quoted := range map[string][]string{
		"postgres://app:hunter2@db:5432":          {`"postgres://xxxxx@db:5432"`},
		"dns://db, redis://:hun@ter2@cache":       {`"redis://xxxxx@cache"`},
		"postgres://db/shop?password=hunter2":     {`"postgres://db/shop?xxxxx"`},
		"jdbc:sqlserver://db;password=hunter2":    {`"jdbc:sqlserver://db;xxxxx"`},
		"amqp://app:hun?ter2@queue":               {`"amqp://xxxxx"`},
		"app:hunter2@db:5432":                     {"entry 1"},
		"dns://db, postgres://app:hunter2,x@db:1": {"entry 2", "entry 3"},
		"host=db password=hunter2":                {"entry 1", "entry 2"},
	} {
		s := story{name: annotation, metadata: `annotations: {podtide.io/wait-for: "` + annotation + `"}`}
		for _, target := range quoted {
			s.denials = append(s.denials, `policy wait: annotation podtide.io/wait-for: `+target+` is not a target; write "http://web/healthz, tcp://db:5432, dns://cache"`)
		}
		stories = append(stories, s)
	}
	tell(t, stories)
}
