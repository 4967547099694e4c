package extender

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
)

// requestRetries makes the scheduler try pods again, by annotating them. Before Kubernetes 1.32 a change of status is not enough.
// It writes through the status subresource, which the scheduler's role allows and which can't change a pod's spec.
func (e *extender) requestRetries(ctx context.Context) {
	now := time.Now()
	e.mutex.Lock()
	due := e.retries.Insert(e.cluster.TakeRetries(now)...).UnsortedList()
	e.mutex.Unlock()

	patch := client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationRetriedAt, now.UTC().Format(time.RFC3339Nano)))
	for _, name := range due {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
		if err := client.IgnoreNotFound(e.client.Status().Patch(ctx, pod, patch)); err != nil {
			ctrl.Log.WithName("placement").Error(err, "Could not ask the scheduler to retry a pod, and will try again", "pod", name)
			return
		}
		e.mutex.Lock()
		e.retries.Delete(name)
		e.mutex.Unlock()
	}
}
