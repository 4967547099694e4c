package direct

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// linker compiles each rule that a program reaches, once. OPA has already rejected recursion.
type linker struct {
	compiler    *ast.Compiler
	data        *ast.Term
	documents   map[*ast.TreeNode]*document
	unsupported bool
}

type form int

const (
	formSingle form = iota
	formSet
	formObject
)

// document is all the definitions of one rule or function.
type document struct {
	number, arity int
	form          form
	definitions   []*definition
	defaultRule   *definition
	// isConstant means that every definition gives the same constant, so the first solution is enough.
	isConstant bool
}

// definition pushes, for each solution, its value, its member, or its key and value.
type definition struct {
	slots     int
	body      step
	otherwise *definition
}

// resolve finds the rule that a reference to data starts with. It gives nil and the whole path for plain data.
func (l *linker) resolve(ref ast.Ref) (*document, ast.Ref) {
	node := l.compiler.RuleTree
	for i, part := range ref {
		if _, isName := part.Value.(ast.String); i > 0 && !isName {
			break
		}
		if node = node.Child(part.Value); node == nil {
			return nil, ref[1:]
		}
		if len(node.Values) > 0 {
			return l.document(node), ref[i+1:]
		}
	}
	l.unsupported = true // It spans a package.
	return nil, nil
}

func (l *linker) document(node *ast.TreeNode) *document {
	if known := l.documents[node]; known != nil {
		return known
	}
	first := node.Values[0]
	d := &document{number: len(l.documents), arity: len(first.Head.Args), form: formOf(first)}
	d.isConstant = d.form == formSingle
	l.documents[node] = d
	var constant *ast.Term
	for _, rule := range node.Values {
		deep := len(rule.Head.Ref()) > 2 || len(rule.Head.Ref()) == 2 && (formOf(rule) != formObject || rule.Head.Ref().IsGround())
		if deep || formOf(rule) != d.form || len(node.Children) > 0 {
			l.unsupported = true
			return d
		}
		if rule.Default {
			continue
		}
		if constant == nil {
			constant = rule.Head.Value
		}
		d.isConstant = d.isConstant && rule.Else == nil && ast.IsScalar(constant.Value) && constant.Equal(rule.Head.Value)
	}
	for _, rule := range node.Values {
		if rule.Default {
			d.defaultRule = l.definition(rule, d)
		} else {
			d.definitions = append(d.definitions, l.definition(rule, d))
		}
	}
	return d
}

func formOf(rule *ast.Rule) form {
	switch {
	case rule.Head.RuleKind() == ast.MultiValue:
		return formSet
	case len(rule.Head.Ref()) > 1:
		return formObject
	}
	return formSingle
}

func (l *linker) definition(rule *ast.Rule, of *document) *definition {
	if rule == nil {
		return nil
	}
	var results []*ast.Term
	switch of.form {
	case formSet:
		results = []*ast.Term{rule.Head.Key}
	case formObject:
		results = []*ast.Term{rule.Head.Ref()[1], rule.Head.Value}
	default:
		results = []*ast.Term{rule.Head.Value}
	}
	// A function's arguments arrive in the first slots.
	s := &scope{linker: l, slots: len(rule.Head.Args), bound: map[ast.Var]int{}}
	body := s.matchAll(rule.Head.Args, slot, func() step {
		return s.body(rule.Body, func() step { return s.push(results, !of.isConstant) })
	})
	return &definition{slots: s.slots, body: body, otherwise: l.definition(rule.Else, of)}
}

func (d *document) value(r *run) *ast.Term {
	if !r.known[d.number].done {
		r.known[d.number] = outcome{true, d.call(r, nil)}
	}
	return r.known[d.number].value
}

func (d *document) call(r *run, arguments []*ast.Term) *ast.Term {
	height := len(r.stack)
	for _, definition := range d.definitions {
		if definition.solve(r, arguments); r.stopped() || d.isConstant && len(r.stack) > height {
			break
		}
	}
	if len(r.stack) == height {
		d.defaultRule.solve(r, arguments)
	}
	solutions := r.pop(height)
	switch {
	case d.form == formSet:
		return ast.SetTerm(solutions...)
	case d.form == formObject:
		return r.object(solutions)
	case len(solutions) == 0:
		return nil
	case slices.ContainsFunc(solutions[1:], func(other *ast.Term) bool { return !other.Equal(solutions[0]) }):
		return r.fallBack()
	}
	return solutions[0]
}

// solve follows an else chain to the first branch that has a solution.
func (d *definition) solve(r *run, arguments []*ast.Term) {
	for height := len(r.stack); d != nil && len(r.stack) == height; d = d.otherwise {
		f := frame{r, make([]*ast.Term, d.slots)}
		copy(f.slots, arguments)
		d.body(f)
	}
}

// object builds an object from alternating keys and values.
func (r *run) object(parts []*ast.Term) *ast.Term {
	object := ast.NewObjectWithCapacity(len(parts) / 2)
	for pair := range slices.Chunk(parts, 2) {
		if earlier := object.Get(pair[0]); earlier != nil && !earlier.Equal(pair[1]) {
			return r.fallBack()
		}
		object.Insert(pair[0], pair[1])
	}
	return ast.NewTerm(object)
}
