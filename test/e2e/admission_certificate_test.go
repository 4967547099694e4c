package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/webhook"
)

func TestTheCertificateIsReplacedUnderTraffic(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	namespace := c.namespace(admissionLabels("enabled"))
	// The webhook fails open, so a dropped request shows as an unmutated pod.
	mutated := func() bool {
		return c.admitted(namespace, client.DryRunAll).Annotations[v1alpha1.AnnotationApplied] != ""
	}
	secret := func() (*corev1.Secret, error) {
		var secret corev1.Secret
		return &secret, c.Get(t.Context(), client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: webhook.SecretName}, &secret)
	}
	address := c.webhookAddress()

	old, err := secret()
	must(t, err)
	must(t, c.Delete(t.Context(), old))
	c.eventually("a new certificate to be served", func() error {
		for range 10 {
			if !mutated() {
				t.Fatal("a request was dropped during the rotation")
			}
		}
		must(t, handshake(t, address, c.caBundle()))
		current, err := secret()
		if err != nil {
			return err
		}
		return handshake(t, address, current.Data["ca.crt"])
	})
	if handshake(t, address, old.Data["ca.crt"]) == nil {
		t.Error("the old certificate is still served")
	}

	current, err := secret()
	must(t, err)
	c.kubectl("patch", "mutatingwebhookconfiguration", v1alpha1.WebhookConfiguration, "--type=json",
		`-p=[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`)
	c.eventually("the CA bundle to be restored", func() error {
		if bundle := c.caBundle(); !bytes.Equal(bundle, current.Data["ca.crt"]) {
			return fmt.Errorf("the bundle %q", bundle)
		}
		if !mutated() {
			return errors.New("an unmutated pod")
		}
		return nil
	})

	must(t, c.RestartWebhook(t.Context()))
	if err := handshake(t, address, current.Data["ca.crt"]); err != nil || !mutated() {
		t.Errorf("a new replica doesn't serve the shared certificate: %v", err)
	}
}

func TestTwoReplicasStayTrustedThroughARotation(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	second := reservedAddress(t)
	runInBackground(t, podtide, "serve", "--components=webhook", "--kubeconfig="+c.Kubeconfig(), "--webhook-address="+second, "--metrics-address=127.0.0.1:0")

	first := c.webhookAddress()
	bothPass := func(authorities []byte) error {
		return errors.Join(handshake(t, first, authorities), handshake(t, second, authorities))
	}
	c.eventually("the second replica to serve", func() error { return bothPass(c.caBundle()) })

	secret, key := &corev1.Secret{}, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: webhook.SecretName}
	must(t, c.Get(t.Context(), key, secret))
	must(t, c.Delete(t.Context(), secret))
	c.eventually("both to serve the one new certificate", func() error {
		must(t, bothPass(c.caBundle()))
		if err := c.Get(t.Context(), key, secret); err != nil {
			return err
		}
		return bothPass(secret.Data["ca.crt"])
	})
}
