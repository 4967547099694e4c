package facts_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/facts"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func readerOf(t *testing.T, objects ...string) client.Reader {
	t.Helper()
	const always = "{apiVersion: v1, kind: Namespace, metadata: {name: other}}"
	documents, err := manifest.Read([]string{"-"}, strings.NewReader("---\n"+strings.Join(append(objects, always), "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := manifest.NewReader(documents)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

type unreachable struct{ client.Reader }

func (unreachable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("no answer")
}

func cluster(cache, apiReader client.Reader) *facts.Source {
	return facts.FromCluster(cache, apiReader, "podtide-system", func() time.Time { return noon })
}

const (
	unboundClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}`
	boundClaim   = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: pv}}`
)

func volume(labels, spec string) string {
	return `{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv, labels: {` + labels + `}}, spec: {` + spec + `}}`
}

var dataClaim = facts.Query{Namespace: "shop", Claims: []string{"data", "data"}}

func TestWhatIsTooNewForTheCacheIsReadFromTheAPIServer(t *testing.T) {
	inA := volume(`topology.kubernetes.io/zone: a`, `storageClassName: gp3`)
	current := readerOf(t, boundClaim, inA)
	for name, source := range map[string]*facts.Source{
		"the cache has neither":                   cluster(readerOf(t), current),
		"the cache lacks the volume":              cluster(readerOf(t, boundClaim), current),
		"the cache still shows the claim unbound": cluster(readerOf(t, unboundClaim, inA), current),
		"a current cache needs no API server":     cluster(current, unreachable{}),
	} {
		got, err := source.Gather(t.Context(), dataClaim)
		want := []facts.Volume{{Claim: "data", PersistentVolume: "pv", StorageClass: "gp3", Zones: []string{"a"}}}
		if diff := cmp.Diff(want, got.Volumes); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
		}
	}

	got, err := cluster(readerOf(t), unreachable{}).Gather(t.Context(), dataClaim)
	if err == nil || !strings.Contains(err.Error(), "claim data") || !got.Scheduler.Alive {
		t.Errorf("a failed read gave %+v and %v, want the other facts and an error naming the claim", got, err)
	}

	labelled := readerOf(t, `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {podtide.io/inject: enabled}}}`)
	notYet := readerOf(t, `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`)
	for _, cache := range []client.Reader{readerOf(t), notYet} {
		if namespace, err := cluster(cache, labelled).Namespace(t.Context(), "shop"); err != nil || !namespace.OptedIn() {
			t.Errorf("a namespace that has just opted in reads as %+v, %v", namespace, err)
		}
	}
}

func TestZonesOfAVolume(t *testing.T) {
	affinity := func(key string, terms ...string) string {
		list := ""
		for _, values := range terms {
			list += `{matchExpressions: [{key: ` + key + `, operator: In, values: [` + values + `]}]},`
		}
		return `nodeAffinity: {required: {nodeSelectorTerms: [` + list + `]}}`
	}
	const zone, azure = "topology.kubernetes.io/zone", "topology.disk.csi.azure.com/zone"
	for _, test := range []struct {
		name, labels, spec string
		want               []string
	}{
		{"affinity comes before labels", zone + `: z`, affinity(zone, `b, a`), []string{"a", "b"}},
		{"terms are alternatives", ``, affinity("topology.gke.io/zone", `a`, `b`), []string{"a", "b"}},
		{"a zone-redundant Azure disk is in no zone", ``, affinity(azure, `eastus-1`, `eastus-2`, `""`), nil},
		{"the empty zone is final", zone + `: "0"`, affinity(azure, `""`), nil},
		{"an Azure fault domain is no zone", `failure-domain.beta.kubernetes.io/zone: "0"`, `azureDisk: {diskName: d, diskURI: u}`, nil},
		{"another driver's zones may have other names", ``, affinity("topology.example.com/zone", `rack7`), nil},
		{"labels count when affinity names no zone", zone + `: a`, affinity("kubernetes.io/hostname", `n1`), []string{"a"}},
		{"the old label can list several", `failure-domain.beta.kubernetes.io/zone: a__b`, ``, []string{"a", "b"}},
		{"an id with no zone", ``, `awsElasticBlockStore: {volumeID: "aws:///vol-1"}`, nil},
	} {
		got, err := facts.FromFiles(readerOf(t, boundClaim, volume(test.labels, test.spec))).Gather(t.Context(), dataClaim)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, got.Volumes[0].Zones, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}

func TestTheSchedulerIsAliveWhileItsLeaseIsHeldAndFresh(t *testing.T) {
	for spec, want := range map[string]bool{
		`holderIdentity: a, leaseDurationSeconds: 15, renewTime: "2027-03-01T11:59:46.000000Z"`:  true,
		`holderIdentity: a, leaseDurationSeconds: 15, renewTime: "2027-03-01T11:59:45.000000Z"`:  false,
		`holderIdentity: "", leaseDurationSeconds: 15, renewTime: "2027-03-01T12:00:00.000000Z"`: false,
		`holderIdentity: a`: false,
	} {
		cache := readerOf(t, `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: packer, namespace: podtide-system}, spec: {`+spec+`}}`)
		got, err := cluster(cache, unreachable{}).Gather(t.Context(), facts.Query{SchedulerLease: "packer"})
		if err != nil || got.Scheduler != (facts.Scheduler{Alive: want, Lease: "podtide-system/packer"}) {
			t.Errorf("%s: got %+v, %v", spec, got.Scheduler, err)
		}
	}
}

func TestOnlyPodtidesOwnCopyIsAMirror(t *testing.T) {
	const source = `{apiVersion: v1, kind: ConfigMap, metadata: {name: logs, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}}`
	for metadata, taken := range map[string]bool{
		`labels: {podtide.io/mirror: "true"}, annotations: {podtide.io/mirror-of: podtide-system/logs}`:  false,
		`labels: {podtide.io/mirror: "true"}, annotations: {podtide.io/mirror-of: podtide-system/other}`: true,
		`annotations: {podtide.io/mirror-of: podtide-system/logs}`:                                       true,
	} {
		apiReader := readerOf(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: podtide-logs, namespace: shop, `+metadata+`}}`)
		got, err := cluster(readerOf(t, source), apiReader).Gather(t.Context(), facts.Query{Namespace: "shop"})
		if diff := cmp.Diff([]facts.GlobalEnv{{Name: "logs", Mirror: "podtide-logs", NameTaken: taken}}, got.GlobalEnv); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", metadata, err, diff)
		}
	}
}
