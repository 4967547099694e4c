package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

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
			reader, err := NewTrimmingReader(docs, kubecache.Transform())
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

func TestAnErrorInATrimmedPodNamesItsLine(t *testing.T) {
	docs := mustParse(t, strings.Replace(runningPod, "cpu: 250m", "cpu: lots", 1))
	_, want := NewReader(docs)
	if _, got := NewTrimmingReader(docs, kubecache.Transform()); want == nil || got == nil || got.Error() != want.Error() {
		t.Errorf("got %v, want %v", got, want)
	}
}
