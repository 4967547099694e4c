package mutation

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod returns a pod built from a template as the cluster would store it: with the API server's defaults
// for scheduling, and shaped. Give a DaemonSet's pod its owner reference. The argument is not changed.
func (s *Mutator) Pod(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, Result, error) {
	typed := *pod
	typed.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	object, err := Encode(&typed)
	if err != nil {
		return nil, Result{}, err
	}
	namespace := cmp.Or(pod.Namespace, metav1.NamespaceDefault)
	subject, _ := subjectOf(Request{Object: object, Namespace: namespace})
	result, err := s.Mutate(ctx, Request{Object: subject.pod, Namespace: namespace, Defaulted: true})
	if err != nil {
		return nil, result, err
	}
	// The API server fills in its defaults again after a webhook, for the containers that were added.
	subject, _ = subjectOf(Request{Object: result.Object, Namespace: namespace})
	encoded, err := json.Marshal(subject.pod)
	if err != nil {
		return nil, result, err
	}
	shaped := &corev1.Pod{}
	if err := json.Unmarshal(encoded, shaped); err != nil {
		return nil, result, fmt.Errorf("decode the shaped pod: %w", err)
	}
	return shaped, result, nil
}
