package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/podtide/podtide/internal/mutation/kinds"
)

// These find a YAML key in a comment, at the start of its line or in a flow mapping.
var (
	customKey = regexp.MustCompile(`(?m)^\s*#(.*[{,])?\s*["']?custom["']?\s*:`)
	kindsKey  = regexp.MustCompile(`(?m)^\s*#(.*[{,])?\s*["']?kinds["']?\s*:`)
)

// mayDeclareKinds reports whether a file's METADATA is parsed. That of any other file may hold what it likes.
// The patterns also match a declaration in malformed YAML, which must be an error: ignored, it would run the policy on pods.
func mayDeclareKinds(source string) bool {
	if likely := customKey.MatchString(source) && kindsKey.MatchString(source); likely || !strings.Contains(source, "custom") || !strings.Contains(source, "kinds") {
		return likely
	}
	// YAML has more ways to write a key, such as after a tag or an anchor.
	module, err := ast.ParseModuleWithOpts("", source, ast.ParserOptions{RegoVersion: ast.RegoV1, ProcessAnnotation: true})
	return err == nil && slices.ContainsFunc(module.Annotations, func(annotation *ast.Annotations) bool {
		_, declares := annotation.Custom["kinds"]
		return declares
	})
}

// misplacedKinds finds a key kinds in the comments of a policy that declares none, which therefore sees every pod.
func (p program) misplacedKinds(module *ast.Module) error {
	name, inMetadata := policyName(module), false
	for _, comment := range module.Comments {
		inMetadata = inMetadata || strings.TrimSpace(string(comment.Text)) == "METADATA"
		if inMetadata && name != "" && p.kinds[name] == nil && kindsKey.MatchString("#"+string(comment.Text)) {
			return errorAt(comment.Location, "this declares nothing, so policy %s sees pods and Ingresses; put kinds under custom:, and indent it", name)
		}
	}
	return nil
}

// Sees reports whether the policy is run on objects of a kind.
func (p *Policy) Sees(kind kinds.Kind) bool { return slices.Contains(p.Kinds, kind) }

// Sees reports whether any policy is run on objects of a kind.
func (s *Set) Sees(kind kinds.Kind) bool {
	return slices.ContainsFunc(s.Policies, func(p *Policy) bool { return p.Sees(kind) })
}

// Kinds lists every kind that some policy sees, sorted.
func (s *Set) Kinds() []kinds.Kind {
	var all []kinds.Kind
	for _, policy := range s.Policies {
		all = append(all, policy.Kinds...)
	}
	return sortedKinds(all)
}

func sortedKinds(list []kinds.Kind) []kinds.Kind {
	slices.SortFunc(list, func(a, b kinds.Kind) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(list)
}

// declaredKinds returns, by policy, the kinds under custom.kinds in its package's METADATA.
func declaredKinds(modules []*ast.Module) (map[string][]kinds.Kind, error) {
	declared := map[string][]kinds.Kind{}
	for _, module := range modules {
		for _, annotation := range module.Annotations {
			name := policyName(module)
			switch _, declares := annotation.Custom["kinds"]; {
			case !declares:
				continue
			case name == "" || annotation.Scope != "package":
				return nil, errorAt(annotation.Location, "custom.kinds is read only above the package line of a policy; move it there")
			case declared[name] != nil:
				return nil, errorAt(annotation.Location, "policy %s declares its kinds twice; list them all in one place", name)
			}
			var err error
			if declared[name], err = parseKinds(annotation); err != nil {
				return nil, err
			}
		}
	}
	return declared, nil
}

func parseKinds(annotation *ast.Annotations) ([]kinds.Kind, error) {
	const malformed = "custom.kinds must list at least one kind, as in [Service, batch/Job]"
	entries, _ := annotation.Custom["kinds"].([]any)
	if len(entries) == 0 {
		return nil, errorAt(annotation.Location, malformed)
	}
	parsed := make([]kinds.Kind, len(entries))
	for i, entry := range entries {
		written, isText := entry.(string)
		if !isText {
			return nil, errorAt(annotation.Location, malformed)
		}
		var err error
		if parsed[i], err = kinds.Parse(written); err != nil {
			return nil, errorAt(annotation.Location, "custom.kinds: %v", err)
		}
	}
	return sortedKinds(parsed), nil
}

func (p program) kindsOf(policy string) []kinds.Kind {
	if declared := p.kinds[policy]; declared != nil {
		return declared
	}
	return kinds.Default
}
