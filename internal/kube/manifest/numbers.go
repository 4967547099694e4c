package manifest

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podtide/podtide/api/v1alpha1"
)

var (
	// Kubernetes' arithmetic on a quantity such as 1e999999999, or just parsing 1e-999999999, takes hours.
	hugeExponent = regexp.MustCompile(`^[-+]?[0-9.]*[eE][-+]?0*[1-9][0-9]{3,}$`)
	negative     = regexp.MustCompile(`^-[0.]*[1-9]`)

	// counts are the fields of a spec that the API server refuses below zero.
	counts = []string{"replicas", "minReplicas", "maxReplicas", "parallelism", "completions"}
)

// CheckNumbers refuses quantities that are out of range, and negative counts and resources, in JSON that is about to be
// decoded into a value. Document.Decode makes the same check.
func CheckNumbers(data []byte, into any) error {
	if path, problem := findBadNumber(data, reflect.TypeOf(into), true); problem != "" {
		return fmt.Errorf("%s: %s", path, problem)
	}
	return nil
}

func (d Document) checkNumbers(target reflect.Type) error {
	// Podtide's CRDs have their own rules for negative numbers.
	if path, problem := findBadNumber(d.JSON, target, d.GVK.Group != v1alpha1.GroupVersion.Group); problem != "" {
		return d.Errorf(path, "%s", problem)
	}
	return nil
}

func findBadNumber(data []byte, target reflect.Type, refuseNegative bool) (path, problem string) {
	if !mayHoldBadNumber(data) {
		return "", ""
	}
	for field := range fieldsOf(data, target) {
		isQuantity := field.goType == reflect.TypeFor[resource.Quantity]()
		// Other projects' kinds have no types here, but their pod templates are decoded later.
		isQuantity = isQuantity || field.goType == nil && (field.parent.name == "requests" || field.parent.name == "limits")
		isResource := field.parent.goType == reflect.TypeFor[corev1.ResourceList]()
		isCount := field.goType == reflect.TypeFor[int32]() && field.parent.name == "spec" && slices.Contains(counts, field.name)
		if !isQuantity && !isCount {
			continue
		}
		switch written := strings.TrimSpace(fmt.Sprint(field.value)); {
		case isQuantity && hugeExponent.MatchString(written):
			return field.path, fmt.Sprintf("%.60q is out of range; write a quantity such as 500m, 2 or 512Mi", written)
		case (isResource || isCount) && negative.MatchString(written) && refuseNegative:
			return field.path, fmt.Sprintf("%.60s is negative, which Kubernetes refuses; write 0 or more", written)
		}
	}
	return "", ""
}

// mayHoldBadNumber is a quick scan that spares most objects the walk through their fields.
func mayHoldBadNumber(data []byte) bool {
	start := 0
	for at, c := range data {
		if c >= '0' && c <= '9' || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E' {
			continue
		}
		if word := data[start:at]; len(word) > 1 {
			startsValue := start > 0 && (data[start-1] == '"' || data[start-1] == ':' || isSpace(data[start-1]))
			if startsValue && word[0] == '-' && negative.Match(word) || len(word) > 4 && !isInWord(data, start, at) && hugeExponent.Match(word) {
				return true
			}
		}
		start = at + 1
	}
	return false
}

// mayBeBadNumber is mayHoldBadNumber for one value, which may have no quotes to mark its ends.
func mayBeBadNumber(value []byte) bool { return mayHoldBadNumber(fmt.Appendf(nil, " %s ", value)) }

// isInWord reports whether a letter adjoins data[start:end], as in the digests that nearly every pod has. A letter that is
// part of an escape does not count, since it may stand for a digit or a space.
func isInWord(data []byte, start, end int) bool {
	const longestEscape = len(`\u000a`)
	before := data[max(start-longestEscape, 0):start]
	return isLetter(data[end]) || len(before) > 0 && isLetter(before[len(before)-1]) && !slices.Contains(before, '\\')
}

func isLetter(c byte) bool { return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }
