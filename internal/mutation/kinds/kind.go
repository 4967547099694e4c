// Package kinds names the kinds that policies see, and says how the objects of each merge and which of their fields are immutable.
package kinds

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/internal/text"
)

// Kind is what a policy declares: a kind in any of its versions, or one of its subresources.
type Kind struct {
	schema.GroupKind
	Subresource string
}

// These kinds are treated specially.
var (
	Pod                 = Of("v1", "Pod")
	EphemeralContainers = Kind{Pod.GroupKind, "ephemeralcontainers"}
	Ingress             = Of("networking.k8s.io/v1", "Ingress")
	Namespace           = Of("v1", "Namespace")
)

// Default holds the kinds that a policy sees if it declares none.
var Default = []Kind{Pod, Ingress}

// Of returns the kind of an object.
func Of(apiVersion, kind string) Kind {
	return Kind{GroupKind: schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()}
}

// String returns the form that Parse reads.
func (k Kind) String() string {
	return strings.Trim(k.Group+"/"+k.Kind+"/"+k.Subresource, "/")
}

var (
	kindName    = regexp.MustCompile(`^[A-Z][A-Za-z0-9-]*$`)
	versionName = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)
)

// Parse reads Service, batch/Job or Pod/ephemeralcontainers. It refuses a misspelling of one of Kubernetes' own kinds.
func Parse(written string) (Kind, error) {
	if written == EphemeralContainers.String() {
		return EphemeralContainers, nil
	}
	parts := slices.DeleteFunc(strings.Split(written, "/"), versionName.MatchString)
	var kind Kind
	switch len(parts) {
	case 1:
		kind.Kind = parts[0]
	case 2:
		kind.Group, kind.Kind = parts[0], parts[1]
	}
	wellFormed := kindName.MatchString(kind.Kind) && (kind.Group == "" || len(validation.IsDNS1123Subdomain(kind.Group)) == 0)
	// The group of a custom resource always has a dot.
	exists := wellFormed && (strings.Contains(kind.Group, ".") || len(builtInVersions()[kind.GroupKind]) > 0)
	switch meant := nearestBuiltIn(kind.Kind); {
	case exists && kind.String() == written:
		return kind, nil
	case exists:
		return Kind{}, fmt.Errorf("%.80q has a version, but a policy sees every version; write %s", written, kind)
	case meant != "":
		return Kind{}, fmt.Errorf("there is no kind %.80q; did you mean %s?", written, meant)
	}
	return Kind{}, fmt.Errorf("there is no kind %.80q; write one such as Service, batch/Job, cert-manager.io/Certificate or %s", written, EphemeralContainers)
}

func nearestBuiltIn(name string) string {
	byName := map[string]Kind{}
	for kind, versions := range builtInVersions() {
		if earlier, found := byName[kind.Kind]; versions[0] == "v1" && (!found || kind.Group < earlier.Group) {
			byName[kind.Kind] = Kind{GroupKind: kind}
		}
	}
	return byName[text.Nearest(name, slices.Sorted(maps.Keys(byName)))].String()
}
