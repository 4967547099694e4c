package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/sandbox"
)

// restore puts a recording into the cluster as if the release had been stopped just now, and leaves Podtide stopped.
// It changes only what cannot be kept: UIDs, times and the certificate's keys. It returns the objects as they are then.
func restore(c *cluster, path string) (restored []*unstructured.Unstructured) {
	var stored recording
	must(c.t, yaml.Unmarshal([]byte(textOf(c.t, path)), &stored))
	// The controller manager would replace the pods that are not restored yet.
	c.Process(sandbox.ControllerManager).Kill()
	must(c.t, errors.Join(c.Process(sandbox.Controllers).Stop(), c.Process(sandbox.Webhook).Stop()))

	elapsed := time.Since(stored.StoppedAt.Time).Truncate(time.Second)
	var uids []string
	for _, object := range stored.Objects {
		oldUID := string(object.GetUID())
		text, err := json.Marshal(object)
		must(c.t, err)
		must(c.t, object.UnmarshalJSON([]byte(strings.NewReplacer(uids...).Replace(shiftTimes(string(text), stored.StoppedAt.Time, elapsed)))))
		if object.GetKind() == "Secret" {
			rekey(c, object, elapsed)
		}
		object = put(c, object)
		restored, uids = append(restored, object), append(uids, oldUID, string(object.GetUID()))
	}
	must(c.t, c.Process(sandbox.ControllerManager).Start(c.t.Context()))
	return restored
}

var timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// shiftTimes moves the times that the real clock gave, and leaves those of the working-hours clock.
func shiftTimes(text string, near time.Time, by time.Duration) string {
	const layout = "2006-01-02T15:04:05"
	return timestamps.ReplaceAllStringFunc(text, func(stamp string) string {
		if at, err := time.Parse(layout, stamp); err == nil && at.Sub(near).Abs() < 48*time.Hour {
			return at.Add(by).Format(layout)
		}
		return stamp
	})
}

// put fails if this build's CRDs refuse the object, or would drop one of its fields.
func put(c *cluster, stored *unstructured.Unstructured) *unstructured.Unstructured {
	ctx, strict, object := c.t.Context(), client.WithFieldValidation(c.Client, "Strict"), stored.DeepCopy()
	object.SetUID("")
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	if err := strict.Create(ctx, object); apierrors.IsAlreadyExists(err) {
		must(c.t, c.Get(ctx, client.ObjectKeyFromObject(object), object))
	} else {
		must(c.t, err)
	}
	// A creation drops the status, claims every field, and taints a Node.
	exact := func() *unstructured.Unstructured {
		next := stored.DeepCopy()
		next.SetUID(object.GetUID())
		// A scheduler may write to a pending pod meanwhile.
		if stored.GetKind() != "Pod" {
			next.SetResourceVersion(object.GetResourceVersion())
		}
		next.SetDeletionTimestamp(nil)
		next.SetDeletionGracePeriodSeconds(nil)
		return next
	}
	if stored.Object["status"] != nil {
		object = exact()
		must(c.t, strict.Status().Update(ctx, object))
	}
	object = exact()
	must(c.t, strict.Update(ctx, object))
	if stored.GetDeletionTimestamp() != nil {
		must(c.t, c.Delete(ctx, object.DeepCopy()))
	}
	return object
}

// rekey signs the release's two certificates again with a new key, since a recording holds no private key.
func rekey(c *cluster, object *unstructured.Unstructured, elapsed time.Duration) {
	var secret corev1.Secret
	must(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret))
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(c.t, err)
	authority := certificateIn(c.t, secret.Data["ca.crt"])
	authority.PublicKey = key.Public()
	for _, name := range []string{"ca.crt", corev1.TLSCertKey} {
		template := certificateIn(c.t, secret.Data[name])
		template.NotBefore, template.NotAfter = template.NotBefore.Add(elapsed), template.NotAfter.Add(elapsed)
		signed, err := x509.CreateCertificate(rand.Reader, template, authority, key.Public(), key)
		must(c.t, err)
		secret.Data[name] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	must(c.t, err)
	secret.Data[corev1.TLSPrivateKeyKey] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&secret)
	must(c.t, err)

	configuration := c.webhookConfiguration()
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig.CABundle = slices.Clone(secret.Data["ca.crt"])
	}
	must(c.t, c.Update(c.t.Context(), configuration))
}

func certificateIn(t *testing.T, text []byte) *x509.Certificate {
	block, _ := pem.Decode(text)
	parsed, err := x509.ParseCertificate(block.Bytes)
	must(t, err)
	return parsed
}
