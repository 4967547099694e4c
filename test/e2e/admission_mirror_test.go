package e2e

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
)

func TestGlobalConfigMapsAreMirrored(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	source := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.DefaultNamespace, Name: "logs",
			Labels: map[string]string{v1alpha1.LabelGlobalEnv: "true", "app.kubernetes.io/instance": "platform"},
		},
		Data: map[string]string{"LOG": "info"},
	}
	must(t, c.Create(t.Context(), source))
	sourceRef := []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: "podtide-logs"}, Optional: new(true),
	}}}

	t.Run("a mirror follows its source, and is repaired", func(t *testing.T) {
		c := c.in(t)
		namespace := c.namespace(admissionLabels("enabled"))
		mirror := c.waitForMirror(namespace, "info")
		if diff := cmp.Diff(map[string]string{v1alpha1.LabelMirror: "true"}, mirror.Labels); diff != "" {
			t.Errorf("labels (-want +got):\n%s", diff)
		}
		source.Data["LOG"] = "warn"
		must(t, c.Update(t.Context(), source))
		must(t, c.Delete(t.Context(), c.waitForMirror(namespace, "warn")))
		mirror = c.waitForMirror(namespace, "warn")
		mirror.Data["LOG"] = "edited"
		must(t, c.Update(t.Context(), mirror))
		c.waitForMirror(namespace, "warn")
	})

	t.Run("a user's ConfigMap of the same name is neither overwritten nor injected", func(t *testing.T) {
		c := c.in(t)
		namespace := c.namespace(nil)
		c.kubectl("-n", namespace, "create", "configmap", "podtide-logs", "--from-literal=LOG=mine")
		c.kubectl("label", "namespace", namespace, v1alpha1.LabelInject+"=enabled")
		must(t, mentions(c.waitForEvent(source.Namespace, source.Name, "NameTaken").Note, namespace))
		output := c.kubectl("-n", namespace, "run", "app", "--image=app", "-o=jsonpath=[{.spec.containers[0].envFrom}]")
		must(t, mentions(output, "[]Warning: podtide: policy env: ", "ConfigMap podtide-logs in this namespace is not Podtide's"))
		c.waitForMirror(namespace, "mine")
	})

	t.Run("a mirror stays while a pod refers to it", func(t *testing.T) {
		c := c.in(t)
		used, unused := c.namespace(admissionLabels("enabled")), c.namespace(admissionLabels("enabled"))
		pod := c.admitted(used)
		c.waitForMirror(unused, source.Data["LOG"])
		// The controller reconciles namespaces one at a time and in order, so once the second is done, the first is too.
		c.kubectl("label", "namespace", used, unused, v1alpha1.LabelInject+"-")
		c.waitForNoMirror(unused)
		c.waitForMirror(used, source.Data["LOG"])

		must(t, c.Delete(t.Context(), pod))
		c.kubectl("label", "namespace", used, "look=again")
		c.waitForNoMirror(used)
	})

	t.Run("with the controller stalled a pod gets its mirror, but a dry run makes none", func(t *testing.T) {
		c := c.in(t)
		must(t, c.Process(sandbox.Webhook).Stop())
		c.kubectl("-n", source.Namespace, "patch", "lease", "podtide-webhook", "--type=merge",
			`-p={"spec":{"holderIdentity":"another-replica","leaseDurationSeconds":3600}}`)
		must(t, c.Process(sandbox.Webhook).Start(t.Context()))
		namespace := c.namespace(admissionLabels("enabled"))

		if diff := cmp.Diff(sourceRef, c.admitted(namespace, client.DryRunAll).Spec.Containers[0].EnvFrom); diff != "" {
			t.Errorf("envFrom in a dry run (-want +got):\n%s", diff)
		}
		if _, err := c.mirrorIn(namespace); !apierrors.IsNotFound(err) {
			t.Errorf("reading the mirror after a dry run gave %v, want NotFound", err)
		}
		if diff := cmp.Diff(sourceRef, c.admitted(namespace).Spec.Containers[0].EnvFrom); diff != "" {
			t.Errorf("envFrom (-want +got):\n%s", diff)
		}
		if mirror, err := c.mirrorIn(namespace); err != nil || !maps.Equal(mirror.Data, source.Data) {
			t.Errorf("the pod was admitted with the mirror %v: %v", mirror.Data, err)
		}
	})
}

func (c *cluster) mirrorIn(namespace string) (*corev1.ConfigMap, error) {
	mirror := &corev1.ConfigMap{}
	return mirror, c.Get(c.t.Context(), client.ObjectKey{Namespace: namespace, Name: "podtide-logs"}, mirror)
}

func (c *cluster) waitForMirror(namespace, level string) (mirror *corev1.ConfigMap) {
	c.t.Helper()
	c.eventually("LOG="+level+" in "+namespace, func() (err error) {
		if mirror, err = c.mirrorIn(namespace); err == nil && mirror.Data["LOG"] != level {
			return fmt.Errorf("the data %v", mirror.Data)
		}
		return err
	})
	return mirror
}

func (c *cluster) waitForNoMirror(namespace string) {
	c.t.Helper()
	c.eventually("the mirror in "+namespace+" to be deleted", func() error {
		if _, err := c.mirrorIn(namespace); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("the mirror")
	})
}
