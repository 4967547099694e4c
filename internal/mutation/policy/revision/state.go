// Package revision polls the policy source and serves its newest good revision: one that compiles and passes its
// tests. That revision is stored in a ConfigMap, so that a new replica can start while the source is down or broken.
package revision

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/source"
)

// ConfigMapName names the ConfigMap, in Podtide's namespace, that holds the last good revision and its Status.
const ConfigMapName = "podtide-revision"

const (
	statusKey   = "status.json"
	snapshotKey = "snapshot.json.gz"
	// maxCompressed leaves space for the status in a ConfigMap's 1 MiB.
	maxCompressed = 960 << 10
)

// Status is the result of the latest poll by any replica. Its JSON form is public API.
type Status struct {
	Source string `json:"source"`
	// Revision is empty if there has never been a good one.
	Revision string `json:"revision"`
	// Refused is the source's newest revision, if that failed.
	Refused string `json:"refused,omitempty"`
	// Problem says why it failed, or why the source can't be read.
	Problem string `json:"problem,omitempty"`
}

// Stored is the ConfigMap's content. It is zero if there is none.
type Stored struct {
	Status
	compressed []byte
}

// Read reads the ConfigMap.
func Read(ctx context.Context, reader client.Reader, namespace string) (Stored, error) {
	var configMap corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ConfigMapName}, &configMap); err != nil {
		return Stored{}, client.IgnoreNotFound(err)
	}
	return storedIn(&configMap), nil
}

func storedIn(configMap *corev1.ConfigMap) Stored {
	stored := Stored{compressed: configMap.BinaryData[snapshotKey]}
	_ = json.Unmarshal([]byte(configMap.Data[statusKey]), &stored.Status) // A malformed status is rewritten by the next poll.
	return stored
}

func (s Stored) writeTo(configMap *corev1.ConfigMap) {
	status, _ := json.Marshal(s.Status) // Strings always encode.
	configMap.Data, configMap.BinaryData = map[string]string{statusKey: string(status)}, nil
	if s.compressed != nil {
		configMap.BinaryData = map[string][]byte{snapshotKey: s.compressed}
	}
}

// ErrNoneStored means that no webhook has served a revision in this cluster.
var ErrNoneStored = errors.New("the cluster has no revision of the policies; is the webhook running, and in that namespace?")

// Policies compiles the last good revision.
func (s Stored) Policies() (*policy.Set, error) {
	if s.compressed == nil {
		return nil, ErrNoneStored
	}
	var snapshot source.Snapshot
	unzipped, err := gzip.NewReader(bytes.NewReader(s.compressed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipped, 2*policy.MaxBytes)).Decode(&snapshot)
	}
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s is damaged: %w", ConfigMapName, err)
	}
	return compile(snapshot)
}

func compile(snapshot source.Snapshot) (*policy.Set, error) {
	set, err := policy.Compile(snapshot.Files)
	if err != nil {
		return nil, err
	}
	set.Revision = snapshot.Revision
	return set, nil
}

func compress(snapshot source.Snapshot) ([]byte, error) {
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	snapshot.Files = snapshot.Files.WithoutTests()
	if err := errors.Join(json.NewEncoder(zipper).Encode(snapshot), zipper.Close()); err != nil {
		return nil, err
	}
	if compressed.Len() > maxCompressed {
		return nil, fmt.Errorf("its Rego and data compress to over %d KiB, too much to keep in a ConfigMap for a restart", maxCompressed>>10)
	}
	return compressed.Bytes(), nil
}
