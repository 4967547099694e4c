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
		large             = `requests: {cpu: 200m, memory: 128Mi}, limits: {cpu: 400m, memory: 256Mi}`
		usual             = `requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 50m, memory: 32Mi}`
		requestBelowLimit = `wait: {resources: {requests: {cpu: 10m}, limits: {cpu: 100m}}}`
	)
	var cases []testCase
	for _, test := range []struct{ name, settings, limits, app, want string }{
		{name: "beside a larger container it has the settings' resources", app: large, want: usual},
		{name: "a BestEffort pod stays BestEffort"},
		{name: "a pod with no limits gains none", app: `requests: {cpu: 200m}`, want: `requests: {cpu: 50m}`},
		{name: "a small pod does not grow",
			app:  `requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 1, memory: 24Mi}`,
			want: `requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 50m, memory: 24Mi}`},
		{name: "it meets a LimitRange's minimum", limits: `type: Container, min: {cpu: 100m, memory: 1Mi}`,
			app: large, want: `requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "a minimum for the whole pod is met already", limits: `type: Pod, min: {cpu: 100m}`, app: large, want: usual},
		{name: "it takes no default that is larger than the pod", limits: `type: Container, default: {ephemeral-storage: 4Gi}`,
			app:  `requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 1Gi}`,
			want: `requests: {ephemeral-storage: 1Gi}, limits: {ephemeral-storage: 1Gi}`},
		{name: "in a file, it gets the same default limit and so needs the same request", limits: `type: Container, default: {cpu: 500m}`,
			app: `requests: {cpu: 500m}`, want: `requests: {cpu: 500m}`},
		{name: "a setting may have a request below its limit", settings: requestBelowLimit,
			app: large, want: `requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "in a Guaranteed pod the request equals the limit", settings: requestBelowLimit,
			app:  `requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1000m, memory: 1Gi}`,
			want: `requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "under a LimitRange's ratio the request equals the limit", settings: requestBelowLimit, limits: `type: Container, maxLimitRequestRatio: {cpu: 2}`,
			app: large, want: `requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 100m, memory: 32Mi}`},
		{name: "a limit that the settings leave out is the pod's, as a quota may need one", settings: `wait: {resources: {limits: {cpu: null}}}`,
			app: large, want: `requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 400m, memory: 32Mi}`},
	} {
		s := testCase{
			name: test.name, settings: test.settings, metadata: waitsForDB, spec: otherScheduler + `containers: [{name: app, image: app, resources: {` + test.app + `}}]`,
			applied: "wait", want: `initContainers: [` + waitContainerWith(`"--", "tcp://db:5432"`, test.want) + `]`,
		}
		if test.limits != "" {
			s.cluster = limitRange(test.limits)
		}
		cases = append(cases, s)
	}
	runCases(t, append(cases, testCase{
		name: "a tiny sidecar does not starve it", metadata: waitsForDB,
		spec: otherScheduler + `containers: [{name: tiny, image: tiny, resources: {requests: {cpu: 1m, memory: 4Mi}, limits: {cpu: 1m, memory: 4Mi}}},
			{name: app, image: app, resources: {` + large + `}}]`,
		applied: "wait", want: `initContainers: [` + waitContainerWith(`"--", "tcp://db:5432"`, usual) + `]`,
	}, testCase{
		name: "it gets requests when another policy gives them to the pod, as a quota may need", metadata: waitsForDB, spec: otherScheduler,
		rules:   map[string]string{"own": `defaults contains {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}]}}`},
		applied: "own,wait", want: `containers: [{name: app, image: app, resources: {requests: {cpu: "1"}}}],
			initContainers: [` + waitContainerWith(`"--", "tcp://db:5432"`, `requests: {cpu: 50m}`) + `]`,
	}))
}

func TestAPodThatMayRunOnWindowsDoesNotWait(t *testing.T) {
	const os = "kubernetes.io/os"
	var cases []testCase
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
		cases = append(cases, testCase{
			name: name, metadata: waitsForDB, spec: otherScheduler + spec,
			cluster:  []string{`apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: win}, handler: h, scheduling: {nodeSelector: {kubernetes.io/os: windows}}`},
			warnings: []string{"policy wait: annotation podtide.io/wait-for is ignored: podtide-wait does not run on Windows"},
		})
	}
	for name, spec := range map[string]string{
		"a pod that rules out Windows waits":                    podAffinity(`{key: kubernetes.io/os, operator: NotIn, values: [windows]}`),
		"a pod that selects Linux waits, whatever it tolerates": `nodeSelector: {kubernetes.io/os: linux}, tolerations: [{key: os, value: windows}]`,
	} {
		cases = append(cases, testCase{
			name: name, metadata: waitsForDB, spec: otherScheduler + spec, applied: "wait", want: `initContainers: [` + waitContainer(`"--", "tcp://db:5432"`) + `]`,
		})
	}
	runCases(t, cases)
}

func spreads(key, more string) string {
	return `topologySpreadConstraints: [{maxSkew: 1, topologyKey: ` + key + `, labelSelector: {}, ` + more + `}]`
}

func TestZoneAffinityChangesNeitherTopologySpreadNorTheEligibleNodes(t *testing.T) {
	const (
		zone   = "topology.kubernetes.io/zone"
		mounts = otherScheduler + `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], `
	)
	inB, required := bound("data", volumeAffinity("topology.ebs.csi.aws.com/zone", "b")), podAffinity(in(zone, "b"))
	runCases(t, []testCase{
		{name: "minDomains keeps its domains", cluster: inB, spec: mounts + spreads(zone, `whenUnsatisfiable: DoNotSchedule, minDomains: 3`)},
		{name: "skew is still measured against every node", cluster: inB, spec: mounts + spreads("kubernetes.io/hostname", `whenUnsatisfiable: DoNotSchedule`)},
		{name: "a preference for racks still counts other zones", cluster: inB, spec: mounts + spreads("rack", `whenUnsatisfiable: ScheduleAnyway`)},
		{name: "a constraint that ignores affinity is no obstacle", cluster: inB,
			spec: mounts + spreads(zone, `whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore`), applied: "zone", want: required},
		{name: "a soft spread over zones is no obstacle", cluster: inB, spec: mounts + spreads(zone, `whenUnsatisfiable: ScheduleAnyway`), applied: "zone", want: required},
		{name: "a node with no zone label stays open to the pod", cluster: append(inB, `kind: Node, metadata: {name: bare}`), spec: mounts,
			applied: "zone", want: podAffinity(in(zone, "b"), `{key: `+zone+`, operator: DoesNotExist}`)},
		{name: "a node with a zone label changes nothing", cluster: append(inB, `kind: Node, metadata: {name: a, labels: {`+zone+`: a}}`), spec: mounts,
			applied: "zone", want: required},
	})
}

func TestGPUTolerationsNeverMakeAPodUnschedulable(t *testing.T) {
	const (
		requestsGPU = otherScheduler + `containers: [` + gpuContainer + `], `
		honors      = `whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor`
	)
	allowing := func(list string) string { return `scheduler.alpha.kubernetes.io/tolerationsWhitelist: '` + list + `'` }
	gpuNode := func(taints string) []string {
		return []string{`kind: Node, metadata: {name: gpu}, spec: {taints: [` + taints + `]}, status: {allocatable: {nvidia.com/gpu: "1"}}`}
	}
	const sku = `{key: sku, value: gpu, effect: NoSchedule}`
	runCases(t, []testCase{
		{name: "a pod that reaches no GPU without them gets them", cluster: gpuNode(sku), spec: requestsGPU + spreads("zone", honors), applied: "gpu", want: gpuTolerations},
		{name: "a pod whose GPU nodes are yet to be launched gets them", spec: requestsGPU + spreads("zone", honors), applied: "gpu", want: gpuTolerations},
		{name: "a constraint that honors taints would count more nodes", cluster: gpuNode(""), spec: requestsGPU + spreads("zone", honors), warnings: []string{
			"policy gpu: this pod gets no GPU tolerations, as they would change which nodes its spread constraint with nodeTaintsPolicy: Honor counts; " +
				"write those that it needs, from nvidia.com/gpu, sku",
		}},
		{name: "an author who chose the tolerations gets no warning", cluster: gpuNode(sku), spec: requestsGPU + `tolerations: [{key: sku, operator: Exists}], ` + spreads("zone", honors)},
		{name: "a constraint that ignores taints counts those nodes anyway", cluster: gpuNode(""), spec: requestsGPU + spreads("zone", `whenUnsatisfiable: DoNotSchedule`),
			applied: "gpu", want: gpuTolerations},
		{name: "only what the namespace allows is tolerated", spec: requestsGPU, namespaceAnnotations: allowing(`[{"key": "nvidia.com/gpu", "operator": "Exists"}]`),
			applied: "gpu", want: `tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]`},
		{name: "an allowed value is not every value", spec: requestsGPU,
			namespaceAnnotations: allowing(`[{"key": "nvidia.com/gpu", "value": "present"}, {"key": "sku", "value": "gpu", "effect": "NoSchedule"}]`),
			applied:              "gpu", want: `tolerations: [{key: sku, operator: Equal, value: gpu, effect: NoSchedule}]`},
		{name: "an empty list allows all", spec: requestsGPU, namespaceAnnotations: allowing(`[]`), applied: "gpu", want: gpuTolerations},
	})
}

func TestGlobalVariablesNeverStopAPod(t *testing.T) {
	global := func(value string) []string {
		return []string{`kind: ConfigMap, metadata: {name: ca, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}, data: {CA: ` + value + `}`}
	}
	leftOut := []string{"policy env: global variables ca are left out, because no container could start with CA: it is over 128 KiB or holds a NUL; remove it"}
	runCases(t, []testCase{
		{name: "Linux starts no program with a variable of over 128 KiB", cluster: global(strings.Repeat("x", 128<<10)), spec: otherScheduler, warnings: leftOut},
		{name: "Linux starts no program with a NUL in a variable", cluster: global(`"a\0b"`), spec: otherScheduler, warnings: leftOut},
		{name: "a kubelet may not create a mirror pod that refers to a ConfigMap", cluster: global("x"),
			metadata: `annotations: {kubernetes.io/config.mirror: abc}`, spec: `nodeName: a`},
	})
}

func TestTheRecordIsLeftOutWhereAnnotationsAreFull(t *testing.T) {
	s := testCase{metadata: `annotations: {a: ` + strings.Repeat("x", 256<<10-10) + `}`}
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
	var cases []testCase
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
		s := testCase{name: annotation, metadata: `annotations: {podtide.io/wait-for: "` + annotation + `"}`}
		for _, target := range quoted {
			s.denials = append(s.denials, `policy wait: annotation podtide.io/wait-for: `+target+` is not a target; write "http://web/healthz, tcp://db:5432, dns://cache"`)
		}
		cases = append(cases, s)
	}
	runCases(t, cases)
}
