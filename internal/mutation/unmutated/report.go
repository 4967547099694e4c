package unmutated

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	configMapName = "podtide-missed-pods"
	reportKey     = "report.json"
	maxListed     = 50
)

// Report is what the last scan found. Its JSON form is public API.
type Report struct {
	CheckedAt metav1.Time `json:"checkedAt"`
	Count     int         `json:"count"`
	Stuck     int         `json:"stuck"`
	// Pods lists the first few, the stuck ones first.
	Pods []Pod `json:"pods"`
}

func (r *Report) add(pod Pod) {
	position := len(r.Pods)
	if r.Count++; pod.Stuck {
		position = min(r.Stuck, position)
		r.Stuck++
	}
	r.Pods = slices.Insert(r.Pods, position, pod)
	r.Pods = r.Pods[:min(len(r.Pods), maxListed)]
}

// Read returns the last report. Its time is zero if there has been no scan.
func Read(ctx context.Context, reader client.Reader, namespace string) (Report, error) {
	report := Report{Pods: []Pod{}}
	var configMap corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: configMapName}, &configMap); err != nil {
		return report, client.IgnoreNotFound(err)
	}
	if err := json.Unmarshal([]byte(configMap.Data[reportKey]), &report); err != nil {
		return report, fmt.Errorf("ConfigMap %s: %w", configMapName, err)
	}
	return report, nil
}

func (r *Report) write(ctx context.Context, writer client.Writer, namespace string) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: configMapName},
		Data:       map[string]string{reportKey: string(encoded)},
	}
	if err = writer.Update(ctx, configMap); apierrors.IsNotFound(err) {
		err = writer.Create(ctx, configMap)
	}
	return err
}
