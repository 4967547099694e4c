package webhook

import (
	"bytes"
	"slices"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/mutation/certs"
)

func certManagerReplicas(t *testing.T) *replicas {
	r := newReplicas(t)
	configuration := r.configuration()
	configuration.Annotations = map[string]string{certmanagerv1.WantInjectAnnotation: "own/podtide-webhook"}
	r.check(r.Update(t.Context(), configuration))
	return r
}

func (r *replicas) reissue() (ca []byte) {
	issued, secret := must(certs.Issue([]string{"hook.own.svc"}, r.now)), r.secret()
	secret.Data = map[string][]byte{corev1.TLSCertKey: issued.Certificate, corev1.TLSPrivateKeyKey: issued.Key, caKey: issued.CA}
	r.check(r.Update(r.t.Context(), secret))
	return issued.CA
}

func (r *replicas) inject(bundle []byte) {
	configuration := r.configuration()
	configuration.Webhooks[0].ClientConfig.CABundle = bundle
	r.check(r.Update(r.t.Context(), configuration))
}

func TestCertManagersNewCAIsUsedOnlyOnceItIsInjected(t *testing.T) {
	for name, injected := range map[string]func(old, next []byte) []byte{
		"by an injector that merges":   func(old, next []byte) []byte { return slices.Concat(old, next) },
		"by an injector that replaces": func(_, next []byte) []byte { return next },
	} {
		t.Run(name, func(t *testing.T) {
			r := certManagerReplicas(t)
			old, next := r.bundle(), r.reissue()
			pass := func(bundle []byte) {
				for range 40 {
					r.reconcile()
					r.mustBeTrusted("hook.own.svc", bundle)
					r.now = r.now.Add(2 * time.Second)
				}
				if !bytes.Equal(r.bundle(), bundle) {
					t.Fatal("the rotator wrote to a bundle that is cert-manager's")
				}
			}
			pass(old)
			r.inject(injected(old, next))
			pass(injected(old, next))
			r.mustBeTrusted("hook.own.svc", next)
		})
	}
}

func TestCertManagersSecretIsNeverWritten(t *testing.T) {
	r := certManagerReplicas(t)
	before := r.secret().ResourceVersion
	r.now = r.now.AddDate(0, 11, 0)
	r.reconcile()
	if r.secret().ResourceVersion != before {
		t.Error("the rotator renewed a certificate that is cert-manager's")
	}

	r.check(r.Delete(t.Context(), r.secret()))
	r.reconcile()
	r.mustBeTrusted("hook.own.svc", r.bundle())
	var secrets corev1.SecretList
	if r.check(r.List(t.Context(), &secrets)); len(secrets.Items) > 0 {
		t.Error("the rotator replaced a Secret that is cert-manager's")
	}
}
