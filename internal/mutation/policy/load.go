package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/kinds"
	"github.com/podtide/podtide/policies"
)

const builtInRoot = "built-in"

// LoadBuiltIn compiles only the built-in policies.
func LoadBuiltIn() (*Set, error) { return Compile(Files{}) }

// Compile compiles files, without their tests, together with the built-in policies that they don't replace.
func Compile(files Files) (*Set, error) {
	parsed, err := parse(files.WithoutTests())
	if err != nil {
		return nil, err
	}
	return parsed.compile()
}

// program is a parsed policy directory, with the built-in policies.
type program struct {
	// builtIn holds the built-in modules that none of the directory's own replaces.
	builtIn, own, tests []*ast.Module
	data                map[string]any
	// kinds holds those that each policy declares.
	kinds map[string][]kinds.Kind
}

func parse(files Files) (program, error) {
	builtIns, err := ReadFS(policies.BuiltIn, builtInRoot)
	if err != nil {
		return program{}, err
	}
	var p program
	for _, name := range files.Names() {
		if !isRego(name) {
			continue
		}
		module, err := files.module(name)
		if err != nil {
			return program{}, err
		}
		if isRegoTest(name) {
			p.tests = append(p.tests, module)
		} else {
			p.own = append(p.own, module)
		}
	}
	for _, name := range builtIns.Names() {
		if !isRego(name) || isRegoTest(name) {
			continue
		}
		module, err := builtIns.module(name)
		if err != nil {
			return program{}, err
		}
		if !slices.ContainsFunc(p.own, func(own *ast.Module) bool { return own.Package.Path.Equal(module.Package.Path) }) {
			p.builtIn = append(p.builtIn, module)
		}
	}

	if p.kinds, err = declaredKinds(p.own); err != nil {
		return program{}, err
	}
	if p.data, err = builtIns.data(nil, nil); err != nil {
		return program{}, err
	}
	installed := map[string]any{}
	if err := decodeData("--policy-settings", files.Installed, policyNames(p.modules()), p.builtInSettings(), installed); err != nil {
		return program{}, err
	}
	ownData, err := files.data(policyNames(p.modules()), p.builtInSettings())
	if err != nil {
		return program{}, err
	}
	overlay(p.data, installed)
	overlay(p.data, ownData)
	return p, nil
}

func (p program) modules() []*ast.Module { return slices.Concat(p.builtIn, p.own) }

// builtInSettings holds the default settings of each built-in policy that the directory does not replace.
func (p program) builtInSettings() map[string]map[string]any {
	all, _ := p.data["settings"].(map[string]any)
	defaults := map[string]map[string]any{}
	for _, name := range policyNames(p.builtIn) {
		defaults[name], _ = all[name].(map[string]any)
	}
	return defaults
}

func (f *Files) module(name string) (*ast.Module, error) {
	content, err := manifest.Text(f.Path(name), f.Content[name])
	if err != nil {
		return nil, err
	}
	source := string(content)
	module, err := ast.ParseModuleWithOpts(f.Path(name), source, ast.ParserOptions{RegoVersion: ast.RegoV1, ProcessAnnotation: mayDeclareKinds(source)})
	if err == nil {
		return module, nil
	}
	if _, asOld := ast.ParseModuleWithOpts(name, source, ast.ParserOptions{RegoVersion: ast.RegoV0}); asOld == nil {
		return nil, fmt.Errorf("%w\nthis is Rego from before OPA 1.0; convert it with: opa fmt --write --v0-v1 %s", located(err), f.Path(name))
	}
	return nil, located(err)
}

// located rewrites OPA's errors as one file:line: message each.
func located(err error) error {
	list, _ := errors.AsType[ast.Errors](err)
	if single, ok := errors.AsType[*ast.Error](err); ok && len(list) == 0 {
		list = ast.Errors{single}
	}
	if len(list) == 0 {
		return err
	}
	lines := make([]error, len(list))
	for i, problem := range list {
		message := problem.Message
		if name, ok := strings.CutPrefix(message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
			message = name + " is not allowed: a policy can't use the network, files, the clock or randomness, or functions with no bound on their cost"
		}
		if detail, ok := problem.Details.(*ast.RefErrInvalidDetail); ok {
			message += hintFor(detail)
		}
		lines[i] = errorAt(problem.Location, "%s", message)
	}
	return errors.Join(lines...)
}

func errorAt(location *ast.Location, format string, args ...any) error {
	if location == nil {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %s", location.File, max(location.Row, 1), fmt.Sprintf(format, args...))
}
