//go:build node

package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/podtide/podtide/api/v1alpha1"
)

// containers records the exits and logs of Podtide's containers, which Kubernetes forgets along with their pods.
type containers struct {
	clientset kubernetes.Interface

	mu sync.Mutex
	// logs is keyed by pod/container, and failures by pod.
	logs     map[string][]byte
	failures map[string]error
}

func watchContainers(ctx context.Context, clientset kubernetes.Interface) *containers {
	c := &containers{clientset: clientset, logs: map[string][]byte{}, failures: map[string]error{}}
	observe := func(object any) {
		if pod, known := object.(*corev1.Pod); known {
			c.observe(ctx, pod)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, func(options *metav1.ListOptions) {
			options.LabelSelector = v1alpha1.LabelApp + "=" + v1alpha1.App
		}),
		ObjectType: &corev1.Pod{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: observe, UpdateFunc: func(_, object any) { observe(object) }, DeleteFunc: observe},
	})
	go informer.RunWithContext(ctx)
	return c
}

func (c *containers) observe(ctx context.Context, pod *corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, status := range pod.Status.ContainerStatuses {
		if _, followed := c.logs[pod.Name+"/"+status.Name]; !followed && status.ContainerID != "" {
			c.logs[pod.Name+"/"+status.Name] = nil
			go c.follow(ctx, pod, status.Name)
		}
		if ended := failure(pod, status); ended != nil {
			c.failures[pod.Name] = fmt.Errorf("pod %s exited with status %d (%s): %s", pod.Name, ended.ExitCode, ended.Reason, ended.Message)
		}
	}
}

// failure returns the state of a container that restarted, exited uncleanly, or was killed at the end of its grace period.
func failure(pod *corev1.Pod, status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	ended := status.State.Terminated
	switch {
	case ended == nil || status.RestartCount > 0:
		return status.LastTerminationState.Terminated
	case ended.ExitCode == 0:
		return nil
	case ended.ExitCode == 1 && status.Name == "scheduler" && pod.DeletionTimestamp != nil:
		return nil // kube-scheduler reports being stopped as a failure.
	}
	return ended
}

func (c *containers) follow(ctx context.Context, pod *corev1.Pod, container string) {
	log, err := c.clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, Follow: true}).Stream(ctx)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		// Helm deletes a hook's pod as soon as it ends.
		if pod.Spec.RestartPolicy != corev1.RestartPolicyNever {
			c.failures[pod.Name] = fmt.Errorf("read the log of pod %s: %w", pod.Name, err)
		}
		return
	}
	defer log.Close()
	for lines := bufio.NewReader(log); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		c.mu.Lock()
		c.logs[pod.Name+"/"+container] = append(c.logs[pod.Name+"/"+container], line...)
		c.mu.Unlock()
	}
}

func (c *containers) allLogs() map[string][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.logs)
}

func (c *containers) err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(slices.Collect(maps.Values(c.failures))...)
}

// refusedByRBAC matches the API server's reply, and not the Forbidden of a quota or a namespace being deleted.
var refusedByRBAC = regexp.MustCompile(`(?i).*forbidden: user \\*"system:serviceaccount:.*`)

// missingPermissions finds RBAC errors in the pods' logs.
func (c *containers) missingPermissions() error {
	var errs []error
	for name, log := range c.allLogs() {
		if line := refusedByRBAC.Find(log); line != nil {
			errs = append(errs, fmt.Errorf("pod %s lacks a permission: %s", name, line))
		}
	}
	return errors.Join(errs...)
}
