package text_test

import (
	"testing"

	"github.com/podtide/podtide/internal/text"
)

func TestNearestSuggestsOnlyACloseName(t *testing.T) {
	names := []string{"name", "replicas", "minReplicas"}
	for written, want := range map[string]string{"replica": "replicas", "nmae": "name", "MINREPLICAS": "minReplicas", "image": "", "": ""} { //nolint:misspell // The input is misspelt on purpose.
		if got := text.Nearest(written, names); got != want {
			t.Errorf("%q gives %q, want %q", written, got, want)
		}
	}
}
