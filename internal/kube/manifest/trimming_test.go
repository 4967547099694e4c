package manifest

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
)

func TestOnlyRunningPodsWithAnOwnerAreTrimmed(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		trimmed bool
	}{
		"a running pod is as a cache would hold it": {runningPod, true},
		"a pending pod is whole":                    {strings.Replace(runningPod, "  nodeName: node-17\n", "", 1), false},
		"a pod that someone wrote is whole":         {strings.Replace(runningPod, "  uid: 7f9e", "  generateName: a", 1), false},
	} {
		t.Run(name, func(t *testing.T) {
			docs := mustParse(t, c.text)
			var want corev1.Pod
			if err := docs[0].Decode(&want); err != nil {
				t.Fatal(err)
			}
			if c.trimmed {
				kubecache.Trim(&want)
			}
			reader, err := NewTrimmingReader(docs)
			if err != nil {
				t.Fatal(err)
			}
			var got corev1.PodList
			if err := reader.List(t.Context(), &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff([]corev1.Pod{want}, got.Items); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// The decoder skips fields, reuses arrays and shares values. None of that may show in what it returns.
func TestRandomPodsAreReadAsACacheWouldHoldThem(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(0, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(3), resource.DecimalSI)
		},
		func(s *string, c randfill.Continue) { *s = string(rune('a' + c.Intn(3))) },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(*intstr.IntOrString, randfill.Continue) {},
	)
	var dump []byte
	for i := range 200 {
		var pod corev1.Pod
		filler.Fill(&pod)
		pod.APIVersion, pod.Kind, pod.Namespace, pod.Name, pod.UID = "v1", "Pod", "shop", fmt.Sprintf("web-%03d", i), "uid"
		pod.Spec.NodeName, pod.OwnerReferences = "node", []metav1.OwnerReference{{Name: "web", Controller: new(true)}}
		if i%10 == 0 {
			pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodResizePending})
		}
		encoded, err := json.Marshal(pod)
		if err != nil {
			t.Fatal(err)
		}
		dump = append(dump, encoded...)
	}
	docs := mustParse(t, string(dump))
	want := make([]*corev1.Pod, len(docs))
	for i, doc := range docs {
		want[i] = &corev1.Pod{}
		if err := doc.Decode(want[i]); err != nil {
			t.Fatal(err)
		}
		kubecache.Trim(want[i])
	}
	reader, err := NewTrimmingReader(docs)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := reader.CachedPods(t.Context())
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnErrorInATrimmedPodNamesItsLine(t *testing.T) {
	for name, change := range map[string][2]string{
		"no quantity":         {"cpu: 250m", "cpu: lots"},
		"a negative request":  {"cpu: 250m", "cpu: -1"},
		"a negative overhead": {"  nodeName:", "  overhead: {cpu: -1}\n  nodeName:"},
		"a huge size":         {"volumes: [", `volumes: [{name: tmp, emptyDir: {sizeLimit: "1e-999999999"}}, `},
	} {
		t.Run(name, func(t *testing.T) {
			docs := mustParse(t, strings.Replace(runningPod, change[0], change[1], 1))
			_, want := NewReader(docs)
			if _, got := NewTrimmingReader(docs); want == nil || got == nil || got.Error() != want.Error() {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestAHugeNumberWithNoQuotesIsRefusedInATrimmedPod(t *testing.T) {
	text := strings.Replace(string(mustParse(t, runningPod)[0].JSON), `"volumes":[`, `"volumes":[{"emptyDir":{"sizeLimit":1e999999999}},`, 1)
	if _, err := NewTrimmingReader(mustParse(t, text)); err == nil || !strings.Contains(err.Error(), "sizeLimit") {
		t.Errorf("got %v, want an error about sizeLimit", err)
	}
}

func TestWarningsAreTheSameAfterAReaderHasDecodedTheObjects(t *testing.T) {
	docs := mustParse(t, strings.Replace(runningPod, "  nodeName: node-17\n", "  nodeName: node-16\n  nodeName: node-17\n", 1)+`---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {podtide.io/injct: "true"}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replica: 2}}
---
{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: web}}`)
	want := Warnings(docs)
	if _, err := NewTrimmingReader(docs); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, Warnings(docs)); diff != "" || len(want) != 4 {
		t.Errorf("%d warnings, want 4; (-before +after):\n%s", len(want), diff)
	}
}

func TestATrimmingReaderFreesAJSONFileAndStillNamesLines(t *testing.T) {
	text := fmt.Sprintf("{\"kind\": \"List\", \"items\": [%s,\n{\"apiVersion\": \"v1\", \"kind\": \"Namespace\",\n\"metadata\": {\"name\": \"shop\"}}]}", mustParse(t, runningPod)[0].JSON)
	docs := mustParse(t, text)
	file := weak.Make(&docs[0].JSON[0])
	reader, err := NewTrimmingReader(docs)
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GC(); file.Value() != nil {
		t.Error("the file is still held")
	}
	source, _ := reader.Source(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
	if line := source.lineOf("metadata.name"); line != 3 || docs[1].Name != "shop" {
		t.Errorf("the namespace's name is on line %d, want 3", line)
	}
}

func TestAManifestIsAppliedOverATrimmedPod(t *testing.T) {
	reader, err := NewTrimmingReader(mustParse(t, runningPod+"---\n{apiVersion: v1, kind: Pod, metadata: {name: web-NUMBER, namespace: shop, labels: {a: b}}}"))
	if err != nil {
		t.Fatal(err)
	}
	pods, err := reader.CachedPods(t.Context())
	if err != nil || len(pods) != 1 || pods[0].Labels["a"] != "b" || pods[0].Labels["app"] != "web" || pods[0].Spec.NodeName != "node-17" {
		t.Errorf("got %v, %v", pods, err)
	}
}
