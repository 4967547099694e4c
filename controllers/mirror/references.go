package mirror

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kubecache "github.com/podtide/podtide/internal/kube/cache"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// unusedMirrors returns the mirrors that no pod refers to. It lists pods from the API server, page by page:
// this is needed only before a mirror is deleted, so it isn't worth caching every pod in the cluster.
func unusedMirrors(ctx context.Context, apiReader client.Reader, namespace string, mirrors map[string]*corev1.ConfigMap) (map[string]*corev1.ConfigMap, error) {
	unused := maps.Clone(mirrors)
	if len(unused) == 0 {
		return unused, nil
	}
	for pods, err := range kubecache.Pages(ctx, apiReader, &corev1.PodList{}, client.InNamespace(namespace)) {
		if err != nil {
			return nil, err
		}
		for i := range pods.Items {
			for _, name := range configMapsOf(&pods.Items[i]) {
				delete(unused, name)
			}
		}
		if len(unused) == 0 {
			break
		}
	}
	return unused, nil
}

// configMapsOf returns the ConfigMaps that a pod would read if one of its containers restarted.
func configMapsOf(pod *corev1.Pod) []string {
	if podutil.IsFinished(pod) {
		return nil
	}
	var names []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				names = append(names, source.ConfigMapRef.Name)
			}
		}
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.ConfigMapKeyRef != nil {
				names = append(names, variable.ValueFrom.ConfigMapKeyRef.Name)
			}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, volume.ConfigMap.Name)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				names = append(names, source.ConfigMap.Name)
			}
		}
	}
	return names
}
