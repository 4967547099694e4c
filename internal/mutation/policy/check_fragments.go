package policy

import (
	"cmp"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/podtide/podtide/internal/mutation/patch"
)

func checkFragments(module *ast.Module, objects []*patch.Schema) []error {
	var problems []error
	for _, rule := range module.Rules {
		if name := rule.Head.Ref()[0].String(); policyName(module) == "" || name != ruleDefaults && name != ruleOverrides {
			continue
		}
		// The kind that the fragment fits best is the one that its author meant.
		var fewest []error
		for i, kind := range objects {
			checker := fragmentChecker{module: module, rule: rule}
			if checker.check(rule.Head.Key, kind, "", 0); i == 0 || len(checker.problems) < len(fewest) {
				fewest = checker.problems
			}
		}
		problems = append(problems, fewest...)
	}
	return problems
}

// fragmentChecker checks the literal parts of a fragment, following variables and constants to their definitions.
type fragmentChecker struct {
	module   *ast.Module
	rule     *ast.Rule
	problems []error
}

func (c *fragmentChecker) check(term *ast.Term, schema *patch.Schema, field string, hops int) {
	const maxHops = 16
	if schema == nil || hops > maxHops {
		return
	}
	var sample any
	switch value := term.Value.(type) {
	case ast.Var:
		for _, definition := range c.definitionsOf(value) {
			c.check(definition, schema, field, hops+1)
		}
	case ast.Call:
		c.checkCall(value, schema, field, hops)
	case ast.Object:
		if c.checkDirectives(value, schema, field, hops) {
			return
		}
		sample = map[string]any{}
		if schema.Check(sample) == nil {
			value.Foreach(func(key, inside *ast.Term) { c.checkField(key, inside, schema, field, hops) })
		}
	case *ast.Array:
		sample = []any{}
		value.Foreach(func(entry *ast.Term) { c.check(entry, schema.Entry(), field+"[]", hops) })
	case *ast.ArrayComprehension:
		sample = []any{}
		c.check(value.Term, schema.Entry(), field+"[]", hops)
	case ast.String, ast.Number, ast.Boolean:
		sample, _ = ast.JSON(value) // A scalar always converts.
	}
	if err := schema.Check(sample); err != nil {
		c.problems = append(c.problems, errorAt(term.Location, "%s%v", cmp.Or(strings.TrimPrefix(field, "."), "a fragment"), err))
	}
}

// checkDirectives checks what an object's directives hold, and reports whether it has any.
func (c *fragmentChecker) checkDirectives(object ast.Object, schema *patch.Schema, field string, hops int) (found bool) {
	object.Foreach(func(key, operand *ast.Term) {
		if !patch.IsDirective(text(key)) {
			return
		}
		found = true
		if text(key) != patch.At {
			c.check(operand, schema, field, hops)
		} else if entries, isLiteral := operand.Value.(ast.Object); isLiteral {
			entries.Foreach(func(_, entry *ast.Term) { c.check(entry, schema.Entry(), field+"[]", hops) })
		}
	})
	return found
}

func (c *fragmentChecker) checkCall(call ast.Call, schema *patch.Schema, field string, hops int) {
	switch name := call[0].String(); name {
	case ast.ObjectUnion.Name, ast.ArrayConcat.Name:
		for _, argument := range call[1:] {
			c.check(argument, schema, field, hops)
		}
	default:
		for _, definition := range c.rulesNamed(name) {
			c.check(definition, schema, field, hops+1)
		}
	}
}

func (c *fragmentChecker) checkField(key, value *ast.Term, schema *patch.Schema, field string, hops int) {
	name, isLiteral := key.Value.(ast.String)
	known := schema.FieldNames()
	switch {
	case known == nil:
		c.check(value, schema.Entry(), field+"["+strings.Trim(key.String(), `"`)+"]", hops)
	case !isLiteral:
		// The usual computed key chooses between containers and initContainers.
		if containers := schema.Field("containers"); containers != nil && c.mentions("containers") {
			c.check(value, containers, field+".containers", hops)
		}
	case schema.Field(string(name)) == nil && !schema.IsOpen():
		whole := strings.TrimPrefix(field+"."+string(name), ".")
		c.problems = append(c.problems, errorAt(key.Location, "there is no field %s%s", whole, nearest(string(name), known)))
	default:
		c.check(value, schema.Field(string(name)), field+"."+string(name), hops)
	}
}

func (c *fragmentChecker) mentions(word string) (found bool) {
	ast.WalkTerms(c.rule.Body, func(term *ast.Term) bool {
		found = found || text(term) == word
		return found
	})
	return found
}

func (c *fragmentChecker) definitionsOf(variable ast.Var) []*ast.Term {
	for _, expression := range c.rule.Body {
		if (expression.IsAssignment() || expression.IsEquality()) && expression.Operand(0).Value.Compare(variable) == 0 {
			return []*ast.Term{expression.Operand(1)}
		}
	}
	return c.rulesNamed(string(variable))
}

func (c *fragmentChecker) rulesNamed(name string) []*ast.Term {
	var values []*ast.Term
	for _, rule := range c.module.Rules {
		if rule.Head.Ref().String() == name && rule.Head.Value != nil {
			values = append(values, rule.Head.Value)
		}
	}
	return values
}
