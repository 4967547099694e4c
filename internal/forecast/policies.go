package forecast

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/revision"
)

// ClusterPolicies loads the policies that a cluster's webhook is serving, and compiles each revision only once.
// It is not safe for concurrent use.
type ClusterPolicies struct {
	Reader client.Reader
	// Namespace is the one that Podtide runs in.
	Namespace string

	stored revision.Stored
	set    *policy.Set
}

// Load returns the current policies, or the built-in ones if the webhook has stored no revision.
func (s *ClusterPolicies) Load(ctx context.Context) (*policy.Set, error) {
	stored, err := revision.Read(ctx, s.Reader, s.Namespace)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's policies: %w", err)
	}
	// Compare everything but the status: it changes on its own, and a bundle's files can change under the same revision name.
	stored.Status = revision.Status{}
	if s.set != nil && reflect.DeepEqual(stored, s.stored) {
		return s.set, nil
	}
	set, err := stored.Policies()
	if errors.Is(err, revision.ErrNoneStored) {
		set, err = policy.LoadBuiltIn()
	}
	if err != nil {
		return nil, err
	}
	s.stored, s.set = stored, set
	return set, nil
}

// loadOrFallBack falls back to the last policies that it loaded, or else the built-in ones, and then returns a warning.
func (s *ClusterPolicies) loadOrFallBack(ctx context.Context) (set *policy.Set, warnings []string, err error) {
	if set, err = s.Load(ctx); err == nil {
		return set, nil, nil
	}
	if s.set != nil {
		return s.set, []string{fmt.Sprintf("warm-up uses the policies that it last read: %v", err)}, nil
	}
	warnings = []string{fmt.Sprintf("warm-up uses the built-in policies: %v", err)}
	set, err = policy.LoadBuiltIn()
	return set, warnings, err
}
