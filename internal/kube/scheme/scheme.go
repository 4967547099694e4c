// Package scheme holds the one registry of the kinds that Podtide decodes: Kubernetes' own, and Podtide's.
package scheme

import (
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Scheme must not be added to.
var Scheme = New()

// New returns a registry of its own, for a fake client, which adds to the one that it is given.
func New() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}
