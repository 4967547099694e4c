package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrlhandler "sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/podtide/podtide/internal/mutation/certs"
)

const authorityKey = "ca.crt"

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=podtide,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=podtide-webhook-tls,verbs=get;list;watch;update,namespace=podtide-system
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create,namespace=podtide-system

// keeper keeps the shared certificate fresh, trusted and served. Every replica runs one.
// Each write is conditional, so whoever loses a race takes the winner's certificate.
// Where the configuration asks cert-manager for its bundle, the keeper writes nothing and only chooses what to serve.
type keeper struct {
	client    client.Client
	namespace string
	now       func() time.Time

	rotation certs.Rotation
	serving  atomic.Pointer[tls.Certificate]
	trusted  atomic.Bool
}

func (k *keeper) setup(manager ctrl.Manager) error {
	theOneRequest := ctrlhandler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: ConfigurationName}}}
	})
	return ctrl.NewControllerManagedBy(manager).
		Named("certificate").
		Watches(&registrationv1.MutatingWebhookConfiguration{}, theOneRequest).
		Watches(&corev1.Secret{}, theOneRequest).
		WithOptions(controller.Options{NeedLeaderElection: new(false)}).
		Complete(k)
}

func (k *keeper) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := k.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errors.New("there is no serving certificate yet")
}

func (k *keeper) ready() error {
	if !k.trusted.Load() {
		return fmt.Errorf("MutatingWebhookConfiguration %s is absent, or doesn't trust this replica's certificate yet", ConfigurationName)
	}
	return nil
}

func (k *keeper) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	lookAgainIn, err := k.keep(ctx)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	return ctrl.Result{RequeueAfter: lookAgainIn}, err
}

func (k *keeper) keep(ctx context.Context) (lookAgainIn time.Duration, err error) {
	var configuration registrationv1.MutatingWebhookConfiguration
	if err := k.client.Get(ctx, client.ObjectKey{Name: ConfigurationName}, &configuration); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	names, bundles := namesAndBundles(&configuration)
	if len(names) == 0 {
		k.trusted.Store(false)
		ctrl.LoggerFrom(ctx).Info("Waiting for the MutatingWebhookConfiguration")
		return 0, nil
	}
	now := k.now()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.namespace, Name: SecretName}, Type: corev1.SecretTypeTLS}
	if err := k.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	shared, delegated := usable(secret, names, now), configuration.Annotations[certmanagerv1.WantInjectAnnotation] != ""
	switch {
	case delegated && shared == nil:
		ctrl.LoggerFrom(ctx).Info("Waiting for cert-manager to issue the certificate", "secret", SecretName, "names", names)
		// One that a clock ahead of ours has dated becomes usable with no event.
		return 10 * time.Second, nil
	case !delegated && (shared == nil || !now.Before(shared.RenewAt())):
		if shared, err = k.issue(ctx, secret, names, now); err != nil {
			return 0, fmt.Errorf("keep Secret %s/%s: %w", k.namespace, SecretName, err)
		}
	}

	step := k.rotation.Next(shared, names, bundles, now)
	k.serving.Store(&step.Serve.TLS)
	k.trusted.Store(step.Trusted)
	certificateExpiry.Set(float64(step.Serve.TLS.Leaf.NotAfter.Unix()))
	if delegated || slices.EqualFunc(bundles, step.Bundles, bytes.Equal) {
		return step.LookAgainIn, nil
	}
	patch := client.StrategicMergeFrom(configuration.DeepCopy(), client.MergeFromWithOptimisticLock{})
	for i, bundle := range step.Bundles {
		configuration.Webhooks[i].ClientConfig.CABundle = bundle
	}
	if err := k.client.Patch(ctx, &configuration, patch); err != nil {
		return 0, fmt.Errorf("set the caBundle: %w", err)
	}
	return step.LookAgainIn, nil
}

// usable returns the Secret's certificate, or nil if that is absent, expired or for other names.
func usable(secret *corev1.Secret, names []string, now time.Time) *certs.Pair {
	stored := certs.PEM{
		Certificate: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey], Authority: secret.Data[authorityKey],
	}
	if pair, err := stored.Parse(); err == nil && pair.Serves(names, now) {
		return pair
	}
	return nil
}

func (k *keeper) issue(ctx context.Context, secret *corev1.Secret, names []string, now time.Time) (*certs.Pair, error) {
	issued, err := certs.Issue(names, now)
	if err != nil {
		return nil, err
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: issued.Certificate, corev1.TLSPrivateKeyKey: issued.Key, authorityKey: issued.Authority}
	//chaos:guard an expired certificate is replaced
	if secret.ResourceVersion == "" {
		err = k.client.Create(ctx, secret)
	} else {
		err = k.client.Update(ctx, secret)
	}
	if err != nil {
		return nil, err
	}
	ctrl.LoggerFrom(ctx).Info("Issued a serving certificate", "names", names)
	return issued.Parse()
}

// namesAndBundles returns the names that the API server dials, and each webhook's CA bundle.
func namesAndBundles(configuration *registrationv1.MutatingWebhookConfiguration) (names []string, bundles [][]byte) {
	for _, webhook := range configuration.Webhooks {
		bundles = append(bundles, webhook.ClientConfig.CABundle)
		if name := certs.Dialled(webhook.ClientConfig); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), bundles
}
