package policy

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"go.yaml.in/yaml/v3"

	"github.com/podtide/podtide/internal/kube/manifest"
	suggest "github.com/podtide/podtide/internal/text"
)

// Warnings reports what is probably a mistake in the data files, but does not stop the policies from loading.
// It returns nothing for a directory that does not load.
func (f Files) Warnings() (warnings []string) {
	if !slices.ContainsFunc(f.Names(), looksLikeData) {
		return nil
	}
	parsed, err := parse(f.WithoutTests())
	if err != nil {
		return nil
	}
	// A key that a policy mentions is meant, whatever it resembles.
	mentioned := map[string]bool{}
	for _, module := range parsed.own {
		ast.WalkTerms(module, func(term *ast.Term) bool {
			if name, isString := term.Value.(ast.String); isString {
				mentioned[string(name)] = true
			}
			return false
		})
	}
	policies := policyNames(parsed.modules())
	for _, file := range dataFiles {
		check := func(key *yaml.Node, path string, names ...string) {
			if meant := suggest.Nearest(key.Value, names); meant != "" && meant != key.Value && !mentioned[key.Value] {
				warnings = append(warnings, fmt.Sprintf("%s:%d: no policy reads %s%s; did you mean %s?", f.Path(file), key.Line, path, key.Value, meant))
			}
		}
		roots, _ := manifest.Trees(file, f.Content[file])
		for _, root := range roots {
			for key, settings := range pairs(root) {
				if check(key, "", "settings"); key.Value != "settings" {
					continue
				}
				for policy, own := range pairs(settings) {
					check(policy, "settings.", policies...)
					for key := range pairs(own) {
						check(key, "settings."+policy.Value+".", "required")
					}
				}
			}
		}
	}
	return warnings
}
