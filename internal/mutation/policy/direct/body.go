package direct

import (
	"errors"
	"maps"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// scope compiles one definition. Its methods take `then`, which compiles whatever follows, and call it once,
// after noting the variables that they bind.
type scope struct {
	*linker
	slots int
	bound map[ast.Var]int
}

func (s *scope) markUnsupported() step {
	s.unsupported = true
	return nil
}

// newSlot also binds a variable to the slot, unless the term is nil.
func (s *scope) newSlot(variable *ast.Term) int {
	if variable != nil {
		s.bound[variable.Value.(ast.Var)] = s.slots
	}
	s.slots++
	return s.slots - 1
}

func slot(number int) getter { return func(f frame) *ast.Term { return f.slots[number] } }

// nested compiles something whose variables go out of scope afterwards.
func (s *scope) nested(compile func() step) step {
	outer := maps.Clone(s.bound)
	defer func() { s.bound = outer }()
	return compile()
}

func stopAtFirst() step { return func(frame) bool { return false } }

// body relies on OPA having put the expressions in an order in which each binds what the next needs.
func (s *scope) body(expressions ast.Body, then func() step) step {
	if len(expressions) == 0 {
		return then()
	}
	expression, rest := expressions[0], func() step { return s.body(expressions[1:], then) }
	if len(expression.With) > 0 {
		return s.markUnsupported()
	}
	if !expression.Negated {
		return s.expression(expression, rest)
	}
	findsNone := s.nested(func() step { return s.expression(expression, stopAtFirst) })
	next := rest()
	return func(f frame) bool { return !findsNone(f) || next(f) }
}

func (s *scope) expression(expression *ast.Expr, then func() step) step {
	switch terms := expression.Terms.(type) {
	case *ast.Term:
		return s.each(terms, func(value getter) step { return unlessFalse(value, then()) })
	case *ast.Every:
		return s.every(terms, then)
	case []*ast.Term:
		if expression.IsEquality() {
			return s.unify(terms[1], terms[2], then)
		}
		return s.call(expression, then)
	}
	return s.markUnsupported()
}

func unlessFalse(value getter, next step) step {
	return func(f frame) bool {
		found := value(f)
		return found == nil || found.Value == ast.Boolean(false) || next(f)
	}
}

func (s *scope) unify(a, b *ast.Term, then func() step) step {
	if _, isRef := a.Value.(ast.Ref); !isRef && !s.isBound(a) {
		a, b = b, a
	}
	return s.each(a, func(value getter) step { return s.match(b, value, then) })
}

// match binds a pattern's free variables to the parts of a value, and compares the rest.
func (s *scope) match(pattern *ast.Term, value getter, then func() step) step {
	if s.isBound(pattern) {
		want, next := s.get(pattern), then()
		return func(f frame) bool {
			found := value(f)
			return found == nil || !equal(found, want(f)) || next(f)
		}
	}
	switch parts := pattern.Value.(type) {
	case ast.Var:
		return store(value, s.newSlot(pattern), then())
	case *ast.Array:
		list := s.newSlot(nil)
		next := s.matchAll(entriesOf(parts), func(i int) getter {
			return func(f frame) *ast.Term { return f.slots[list].Value.(*ast.Array).Elem(i) }
		}, then)
		return store(value, list, func(f frame) bool {
			found, isArray := f.slots[list].Value.(*ast.Array)
			return !isArray || found.Len() != parts.Len() || next(f)
		})
	}
	return s.markUnsupported()
}

func (s *scope) matchAll(patterns []*ast.Term, value func(i int) getter, then func() step) step {
	var from func(i int) step
	from = func(i int) step {
		if i == len(patterns) {
			return then()
		}
		return s.match(patterns[i], value(i), func() step { return from(i + 1) })
	}
	return from(0)
}

func equal(a, b *ast.Term) bool { return b != nil && a.Value.Compare(b.Value) == 0 }

func store(value getter, number int, next step) step {
	return func(f frame) bool {
		f.slots[number] = value(f)
		return f.slots[number] == nil || next(f)
	}
}

func (s *scope) every(every *ast.Every, then func() step) step {
	domain, key, value := s.get(every.Domain), s.newSlot(nil), s.newSlot(nil)
	patterns, slots := []*ast.Term{every.Value}, []int{value, key}
	if every.Key != nil {
		patterns = append(patterns, every.Key)
	}
	fails := s.nested(func() step {
		return s.matchAll(patterns, func(i int) getter { return slot(slots[i]) }, func() step { return s.body(every.Body, stopAtFirst) })
	})
	holds, next := func(f frame) bool { return !fails(f) }, then()
	return func(f frame) bool {
		collection := domain(f)
		if collection == nil || ast.IsScalar(collection.Value) {
			f.fallBack()
			return false
		}
		return !iterate(f, collection, key, value, holds) || next(f)
	}
}

func (s *scope) call(expression *ast.Expr, then func() step) step {
	operands := expression.Operands()
	arity, function := s.function(expression)
	if function == nil || len(operands) < arity || len(operands) > arity+1 {
		return s.markUnsupported()
	}
	// Given a pattern for its result, OPA tries a function's default and else branches until one fits.
	if len(operands) > arity && expression.Operator()[0].Equal(ast.DefaultRootDocument) {
		if _, isVariable := operands[arity].Value.(ast.Var); !isVariable || s.isBound(operands[arity]) {
			return s.markUnsupported()
		}
	}
	arguments := s.getAll(operands[:arity])
	result := func(f frame) *ast.Term {
		if values := arguments(f); values != nil && !f.stopped() {
			return function(f.run, values)
		}
		return nil
	}
	if len(operands) == arity {
		return unlessFalse(result, then())
	}
	return s.match(operands[arity], result, then)
}

func (s *scope) function(call *ast.Expr) (arity int, function func(*run, []*ast.Term) *ast.Term) {
	operator := call.Operator()
	if operator[0].Equal(ast.DefaultRootDocument) {
		if found, rest := s.resolve(operator); found != nil && len(rest) == 0 && found.arity > 0 {
			return found.arity, found.call
		}
		return 0, nil
	}
	declared, builtin := ast.BuiltinMap[operator.String()], topdown.GetBuiltin(operator.String())
	if declared == nil || builtin == nil || declared.Relation || declared.Decl.Result() == nil {
		return 0, nil
	}
	return declared.Decl.Arity(), func(r *run, arguments []*ast.Term) *ast.Term {
		r.captured, r.builtins.Location = nil, call.Location
		// As in OPA, any other error leaves the call undefined.
		if _, halts := errors.AsType[topdown.Halt](builtin(r.builtins, arguments, r.capture)); halts {
			return r.fallBack()
		}
		return r.captured
	}
}

// push ends a body by adding a solution to the stack.
func (s *scope) push(results []*ast.Term, wantsMore bool) step {
	values := s.getAll(results)
	return func(f frame) bool {
		found := values(f)
		f.stack = append(f.stack, found...)
		return wantsMore || found == nil
	}
}
