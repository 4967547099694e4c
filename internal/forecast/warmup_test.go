package forecast

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/source"
)

const (
	sleepingShop = `
{apiVersion: podtide.io/v1alpha1, kind: Schedule, metadata: {name: office}, spec: {timeZone: UTC, awake: ["Daily 08:00-19:00"], warmUp: 10m}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {podtide.io/inject: enabled, podtide.io/schedule: office}}}
---
{apiVersion: podtide.io/v1alpha1, kind: NodeGroup, metadata: {name: general}, spec: {maxSize: 5, zones: [a, b], provider: {simulated: {}},
  machines: [{type: small, pricePerHour: "1", allocatable: {cpu: "4", memory: 8Gi, pods: "20"}}]}}`
	sleepingWeb = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, annotations: {%s}}, spec: {replicas: 0,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: "1"}}}]}}}}`
	scaler = `{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: queue, namespace: shop, annotations: {%s}}, spec: {scaleTargetRef: {name: web}}}`

	toZoneB = `defaults contains {"spec": {"nodeSelector": {"topology.kubernetes.io/zone": "b"}}}`
)

func readerOf(t *testing.T, objects ...string) client.Reader {
	t.Helper()
	documents, err := manifest.Read([]string{"-"}, strings.NewReader("---\n"+strings.Join(objects, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := manifest.NewReader(documents)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

// storedRevision returns the ConfigMap in which the webhook stores its policies, holding one rule.
func storedRevision(t *testing.T, rule, problem string) string {
	t.Helper()
	files := policy.Files{Content: map[string][]byte{"team.rego": []byte("package podtide.policies.team\n\n" + rule)}}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(source.Snapshot{Revision: "r1", Files: files}), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: podtide-revision, namespace: podtide-system},
  data: {status.json: '{"revision": "r1", "problem": %q}'}, binaryData: {snapshot.json.gz: %q}}`, problem, base64.StdEncoding.EncodeToString(packed.Bytes()))
}

func TestWarmUp(t *testing.T) {
	web := fmt.Sprintf(sleepingWeb, `podtide.io/replicas-before-sleep: "2"`)
	target := fmt.Sprintf(sleepingWeb, `podtide.io/replicas-before-pause: "2", podtide.io/last-run: '{"nodeSelector": {"topology.kubernetes.io/zone": "b"}}'`)
	paused := fmt.Sprintf(scaler, `podtide.io/replicas-before-sleep: "1", autoscaling.keda.sh/paused-replicas: "0"`)
	damaged := `{apiVersion: v1, kind: ConfigMap, metadata: {name: podtide-revision, namespace: podtide-system}, binaryData: {snapshot.json.gz: AAAA}}`
	const pods = " [shop/web-warm-up-0 shop/web-warm-up-1]"
	for name, test := range map[string]struct {
		minute  time.Duration
		objects []string
		want    []string
	}{
		"without a revision the built-ins apply":       {-5, []string{web}, []string{"a" + pods}},
		"the cluster's policies apply":                 {-5, []string{web, storedRevision(t, toZoneB, "")}, []string{"b" + pods}},
		"a denied pod gets no node":                    {-5, []string{web, storedRevision(t, `deny contains "no"`, "")}, []string{"not warmed up: Deployment shop/web: policy team: no"}},
		"a damaged revision does not stop warm-up":     {-5, []string{web, damaged}, []string{"a" + pods, "warm-up uses the built-in policies: ConfigMap podtide-revision is damaged: unexpected EOF"}},
		"outside warm-up no revision is read":          {-11, []string{web, damaged}, nil},
		"a KEDA target's pod record applies":           {-5, []string{target, paused}, []string{"b" + pods}},
		"a KEDA target is warm until it is resumed":    {1, []string{target, paused}, []string{"b" + pods}},
		"a target that a user paused is not warmed up": {-5, []string{target, fmt.Sprintf(scaler, `autoscaling.keda.sh/paused-replicas: "0"`)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			at := time.Date(2027, 3, 15, 8, 0, 0, 0, time.UTC).Add(test.minute * time.Minute)
			p, err := Run(t.Context(), Options{Reader: readerOf(t, append(test.objects, sleepingShop)...), OwnNamespace: v1alpha1.DefaultNamespace, At: at})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, launch := range p.Launch {
				got = append(got, fmt.Sprint(launch.Zone, " ", launch.Pods))
			}
			if diff := cmp.Diff(test.want, append(got, p.Warnings...)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

type unreachable struct{ client.Reader }

func (unreachable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("connection refused")
}

func TestClusterPoliciesAreCompiledOnlyWhenTheyChange(t *testing.T) {
	served := &ClusterPolicies{Namespace: v1alpha1.DefaultNamespace}
	var last *policy.Set
	for _, step := range []struct {
		what            string
		reader          client.Reader
		compiles, warns bool
	}{
		{"the first revision", readerOf(t, storedRevision(t, toZoneB, "")), true, false},
		{"a change of its status", readerOf(t, storedRevision(t, toZoneB, "git is down")), false, false},
		{"a failed read", unreachable{}, false, true},
		{"new files under the same name", readerOf(t, storedRevision(t, `warn contains "new"`, "")), true, false},
	} {
		served.Reader = step.reader
		set, warnings, err := served.loadOrFallBack(t.Context())
		if err != nil || (set != last) != step.compiles || (len(warnings) > 0) != step.warns {
			t.Fatalf("%s: compiled is %t, with %q and %v", step.what, set != last, warnings, err)
		}
		last = set
	}
}
