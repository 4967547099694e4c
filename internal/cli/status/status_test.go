package status

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/policy/revision"
)

// recordingReader keeps the key of each object that is asked for.
type recordingReader struct {
	client.Reader
	keys []client.ObjectKey
}

func (r *recordingReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	r.keys = append(r.keys, key)
	return r.Reader.Get(ctx, key, object, options...)
}

func TestWithNoNamespaceAProvisioningRequestGetsTheClustersPolicies(t *testing.T) {
	docs, err := manifest.Read([]string{"-"}, strings.NewReader(`
- {apiVersion: v1, kind: PodTemplate, metadata: {name: worker, namespace: ml}, template: {spec: {containers: [{name: a, image: a}]}}}
- apiVersion: autoscaling.x-k8s.io/v1
  kind: ProvisioningRequest
  metadata: {name: train, namespace: ml}
  spec: {provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io, podSets: [{count: 1, podTemplateRef: {name: worker}}]}
`))
	if err != nil {
		t.Fatal(err)
	}
	files, err := manifest.NewReader(docs)
	if err != nil {
		t.Fatal(err)
	}
	reader := &recordingReader{Reader: files}
	if _, err := Read(t.Context(), reader, "", time.Date(2027, 3, 15, 9, 0, 0, 0, time.UTC)); err != nil {
		t.Fatal(err)
	}
	if want := (client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: revision.ConfigMapName}); !slices.Contains(reader.keys, want) {
		t.Errorf("it read %v, and not the policies in %s", reader.keys, want)
	}
}
