package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
)

func admissionLabels(mode string) map[string]string {
	return map[string]string{v1alpha1.LabelInject: mode}
}

func admissionPod(namespace string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "app-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

// admitted creates a plain pod, and returns it as the API server stored it.
func (c *cluster) admitted(namespace string, options ...client.CreateOption) *corev1.Pod {
	c.t.Helper()
	pod := admissionPod(namespace)
	must(c.t, c.Create(c.t.Context(), pod, options...))
	return pod
}

func (c *cluster) webhookConfiguration() *registrationv1.MutatingWebhookConfiguration {
	c.t.Helper()
	configuration := &registrationv1.MutatingWebhookConfiguration{}
	must(c.t, c.Get(c.t.Context(), client.ObjectKey{Name: v1alpha1.WebhookConfiguration}, configuration))
	return configuration
}

func (c *cluster) caBundle() []byte {
	c.t.Helper()
	return c.webhookConfiguration().Webhooks[0].ClientConfig.CABundle
}

// webhookAddress is where a sandbox's own webhook listens.
func (c *cluster) webhookAddress() string {
	c.t.Helper()
	address, err := url.Parse(*c.webhookConfiguration().Webhooks[0].ClientConfig.URL)
	must(c.t, err)
	return address.Host
}

// handshake opens a new TLS connection. The API server keeps its own connections open, so they would not show a change of certificate.
func handshake(t *testing.T, address string, authorities []byte) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authorities)
	connection, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(t.Context(), "tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}
