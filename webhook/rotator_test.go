package webhook

import (
	"bytes"
	"crypto/x509"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// replicas are two rotators on one cluster, with a clock that the test moves.
type replicas struct {
	client.Client
	t        *testing.T
	now      time.Time
	rotators []*rotator
}

func newReplicas(t *testing.T) *replicas {
	service := &registrationv1.ServiceReference{Name: "hook", Namespace: "own"}
	r := &replicas{t: t, now: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)}
	r.Client = fake.NewClientBuilder().WithObjects(&registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: ConfigurationName},
		Webhooks:   []registrationv1.MutatingWebhook{{Name: "a", ClientConfig: registrationv1.WebhookClientConfig{Service: service, CABundle: []byte("\n")}}},
	}).Build()
	for range 2 {
		r.rotators = append(r.rotators, &rotator{client: r.Client, namespace: "own", now: func() time.Time { return r.now }})
	}
	if r.rotators[0].ready() == nil {
		t.Error("a replica is ready before it has a certificate")
	}
	r.reconcile()
	r.reconcile()
	return r
}

func (r *replicas) reconcile() {
	for _, k := range r.rotators {
		must(k.Reconcile(r.t.Context(), ctrl.Request{}))
	}
}

func (r *replicas) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("at %s: %v", r.now, err)
	}
}

func (r *replicas) configuration() *registrationv1.MutatingWebhookConfiguration {
	configuration := &registrationv1.MutatingWebhookConfiguration{}
	r.check(r.Get(r.t.Context(), client.ObjectKey{Name: ConfigurationName}, configuration))
	return configuration
}

func (r *replicas) bundle() []byte { return r.configuration().Webhooks[0].ClientConfig.CABundle }

func (r *replicas) secret() *corev1.Secret {
	secret := &corev1.Secret{}
	r.check(r.Get(r.t.Context(), client.ObjectKey{Namespace: "own", Name: SecretName}, secret))
	return secret
}

// mustBeTrusted checks every replica as an API server with that bundle would.
func (r *replicas) mustBeTrusted(name string, bundle []byte) {
	r.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	for _, k := range r.rotators {
		_, err := must(k.getCertificate(nil)).Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots, CurrentTime: r.now})
		r.check(err)
		r.check(k.ready())
	}
}

func TestRotationNeverServesWhatAnAPIServerMayNotTrust(t *testing.T) {
	for name, cause := range map[string]func(*replicas){
		"the certificate is old": func(r *replicas) { r.now = r.now.AddDate(0, 9, 0) },
		"the Secret is deleted":  func(r *replicas) { r.check(r.Delete(t.Context(), r.secret())) },
		"the Secret is damaged": func(r *replicas) {
			secret := r.secret()
			secret.Data[corev1.TLSPrivateKeyKey] = nil
			r.check(r.Update(t.Context(), secret))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplicas(t)
			old := r.secret().Data[caKey]
			cause(r)
			for range 40 {
				lagging := r.bundle()
				r.now = r.now.Add(2 * time.Second)
				r.reconcile()
				r.mustBeTrusted("hook.own.svc", lagging)
				r.mustBeTrusted("hook.own.svc", r.bundle())
			}
			if current := r.secret().Data[caKey]; bytes.Equal(current, old) || !bytes.Equal(r.bundle(), current) {
				t.Errorf("the bundle is\n%s\nwant only the new CA; the old was\n%s", r.bundle(), old)
			}
			before := r.configuration().ResourceVersion
			if r.reconcile(); r.configuration().ResourceVersion != before {
				t.Error("an up-to-date configuration was written to")
			}
		})
	}
}

func TestTheCertificateFollowsTheClientConfig(t *testing.T) {
	r := newReplicas(t)
	configuration := r.configuration()
	configuration.Webhooks[0].ClientConfig = registrationv1.WebhookClientConfig{URL: new("https://[::1]:9443/mutate")}
	r.check(r.Update(t.Context(), configuration))
	r.reconcile()
	r.reconcile()
	r.mustBeTrusted("::1", r.bundle())

	r.check(r.Delete(t.Context(), configuration))
	if r.reconcile(); r.rotators[0].ready() == nil {
		t.Error("a replica is ready with no configuration")
	}
}
