package doctor

import (
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/certs"
	"github.com/podtide/podtide/internal/mutation/policy/revision"
	"github.com/podtide/podtide/internal/mutation/unmutated"
)

// Every install has these names, whatever its release is called.
const (
	configurationName = v1alpha1.WebhookConfiguration
	secretName        = certs.SecretName
	// prefix begins the name of each Deployment and Lease.
	prefix = "podtide-"
)

// Input is all that the checks know.
type Input struct {
	// Namespace is Podtide's own.
	Namespace string
	// Now is the API server's time: a Lease is too short-lived to judge by a laptop's clock.
	Now           time.Time
	ServerVersion string
	// MissingKinds are Podtide's kinds that the API server doesn't serve.
	MissingKinds []string

	// Configuration is nil if there is none.
	Configuration Read[*registrationv1.MutatingWebhookConfiguration]
	// Certificate is the Secret's chain, as PEM.
	Certificate Read[[]byte]
	Probe       Read[Probe]
	Revision    Read[revision.Status]
	Missed      Read[unmutated.Report]
	Deployments Read[[]appsv1.Deployment]
	Leases      Read[[]coordinationv1.Lease]
	Groups      Read[[]v1alpha1.NodeGroup]
	Schedules   Read[[]v1alpha1.Schedule]
	Rivals      Read[[]Rival]
}

// Read is a value, or the right that the user lacks to read it.
type Read[T any] struct {
	Value T
	// Lacks completes "you may not".
	Lacks string
}

// Probe is what came of a dry run.
type Probe struct {
	// Namespace is empty if the webhook is called for none.
	Namespace string
	Answered  bool
	// Refusal is the API server's error, if any.
	Refusal string
}
