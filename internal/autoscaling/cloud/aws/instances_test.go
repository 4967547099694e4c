package aws

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// The id goes into a filter of EC2's, where * and ? would match other instances.
func FuzzProviderIDsNameOneInstance(f *testing.F) {
	for _, id := range []string{
		"aws:///us-east-1a/i-0a1b2c", "aws:///i-0a1b2c", "aws:///us-east-1a/i-*", "aws:///us-east-1a/fargate-ip-10-0-0-1", "azure:///subscriptions/i-1",
	} {
		f.Add(id)
	}
	literal := regexp.MustCompile(`^i-[0-9A-Za-z]+$`)
	f.Fuzz(func(t *testing.T, text string) {
		id, err := instanceID(text)
		if err != nil {
			if !errors.Is(err, cloud.ErrNotInGroup) {
				t.Fatalf("%q: %v", text, err)
			}
			return
		}
		if !literal.MatchString(id) || !strings.HasPrefix(text, "aws://") || !strings.HasSuffix(text, "/"+id) {
			t.Fatalf("%q gives the instance %q", text, id)
		}
		if again, err := instanceID(providerID(new("us-east-1a"), &id)); again != id || err != nil {
			t.Fatalf("%q comes back as %q, %v", id, again, err)
		}
	})
}
