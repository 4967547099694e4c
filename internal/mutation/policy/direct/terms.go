package direct

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// isBound reports whether a term has at most one value here. OPA puts a comprehension after whatever it closes over.
func (s *scope) isBound(term *ast.Term) bool {
	isFree := func(part *ast.Term) bool { return !s.isBound(part) }
	switch value := term.Value.(type) {
	case ast.Var:
		_, bound := s.bound[value]
		return bound || ast.RootDocumentNames.Contains(term)
	case ast.Ref:
		return !slices.ContainsFunc(value, isFree)
	case *ast.Array, ast.Object, ast.Set:
		return !slices.ContainsFunc(entriesOf(value), isFree)
	}
	return true
}

// entriesOf returns a collection's entries. For an object they alternate between keys and values.
func entriesOf(collection ast.Value) (entries []*ast.Term) {
	switch collection := collection.(type) {
	case *ast.Array:
		collection.Foreach(func(entry *ast.Term) { entries = append(entries, entry) })
	case ast.Object:
		collection.Foreach(func(key, value *ast.Term) { entries = append(entries, key, value) })
	case ast.Set:
		entries = collection.Slice()
	}
	return entries
}

func constant(term *ast.Term) getter { return func(frame) *ast.Term { return term } }

func (s *scope) get(term *ast.Term) getter {
	// OPA runs an indexed comprehension once for all its keys, which is faster and may meet other errors.
	if !s.isBound(term) || s.compiler.ComprehensionIndex(term) != nil {
		s.markUnsupported()
		return nil
	}
	if ast.IsConstant(term.Value) {
		return constant(term)
	}
	switch value := term.Value.(type) {
	case ast.Var:
		return s.get(ast.RefTerm(term))
	case ast.Ref:
		return s.follow(s.root(value))
	case *ast.Array:
		return build(s.getAll(entriesOf(value)), newArray)
	case ast.Set:
		return build(s.getAll(entriesOf(value)), newSet)
	case ast.Object:
		return build(s.getAll(entriesOf(value)), (*run).object)
	case *ast.ArrayComprehension:
		return build(s.collect(value.Body, value.Term), newArray)
	case *ast.SetComprehension:
		return build(s.collect(value.Body, value.Term), newSet)
	case *ast.ObjectComprehension:
		return build(s.collect(value.Body, value.Key, value.Value), (*run).object)
	}
	s.markUnsupported()
	return nil
}

func newArray(_ *run, entries []*ast.Term) *ast.Term { return ast.ArrayTerm(entries...) }
func newSet(_ *run, members []*ast.Term) *ast.Term   { return ast.SetTerm(members...) }

func build(parts func(frame) []*ast.Term, assemble func(*run, []*ast.Term) *ast.Term) getter {
	return func(f frame) *ast.Term {
		if values := parts(f); values != nil {
			return assemble(f.run, values)
		}
		return nil
	}
}

// getAll's function returns a new slice, or nil if any term is undefined.
func (s *scope) getAll(terms []*ast.Term) func(frame) []*ast.Term {
	getters := make([]getter, len(terms))
	for i, term := range terms {
		getters[i] = s.get(term)
	}
	return func(f frame) []*ast.Term {
		values := make([]*ast.Term, len(getters))
		for i, get := range getters {
			if values[i] = get(f); values[i] == nil {
				return nil
			}
		}
		return values
	}
}

func (s *scope) collect(body ast.Body, results ...*ast.Term) func(frame) []*ast.Term {
	solve := s.nested(func() step { return s.body(body, func() step { return s.push(results, true) }) })
	return func(f frame) []*ast.Term {
		height := len(f.stack)
		solve(f)
		return append([]*ast.Term{}, f.pop(height)...)
	}
}

// root splits a reference into what it starts from and the path from there.
func (s *scope) root(ref ast.Ref) (getter, ast.Ref) {
	variable, isVariable := ref[0].Value.(ast.Var)
	number, isLocal := s.bound[variable]
	switch {
	case isLocal:
		return slot(number), ref[1:]
	case !isVariable:
		return s.get(ref[0]), ref[1:]
	case ref[0].Equal(ast.InputRootDocument):
		return func(f frame) *ast.Term { return f.input }, ref[1:]
	case ref[0].Equal(ast.DefaultRootDocument):
		found, path := s.resolve(ref)
		if found == nil {
			return constant(s.data), path
		}
		if found.arity == 0 {
			return func(f frame) *ast.Term { return found.value(f.run) }, path
		}
	}
	s.markUnsupported()
	return nil, nil
}

func (s *scope) follow(from getter, path ast.Ref) getter {
	if len(path) == 0 {
		return from
	}
	keys := make([]getter, len(path))
	for i, key := range path {
		keys[i] = s.get(key)
	}
	return func(f frame) *ast.Term {
		value := from(f)
		for i := 0; value != nil && i < len(keys); i++ {
			value = f.lookUp(value, keys[i](f))
		}
		return value
	}
}

// lookUp falls back for the keys that OPA's store coerces: a number in an object, and a string in an array.
func (r *run) lookUp(collection, key *ast.Term) *ast.Term {
	if key == nil {
		return nil
	}
	_, isNumber := key.Value.(ast.Number)
	switch collection := collection.Value.(type) {
	case *ast.Array:
		if !isNumber {
			return r.fallBack()
		}
		return collection.Get(key)
	case ast.Object:
		if isNumber {
			return r.fallBack()
		}
		return collection.Get(key)
	case ast.Set:
		if collection.Contains(key) {
			return key
		}
	}
	return nil
}

// each compiles what follows for every value of a term. Only a reference with free variables has more than one.
func (s *scope) each(term *ast.Term, then func(getter) step) step {
	ref, isRef := term.Value.(ast.Ref)
	if !isRef {
		return then(s.get(term))
	}
	from, path := s.root(ref)
	return s.eachAlong(from, path, then)
}

func (s *scope) eachAlong(from getter, path ast.Ref, then func(getter) step) step {
	free := slices.IndexFunc(path, func(key *ast.Term) bool { return !s.isBound(key) })
	if free < 0 {
		return then(s.follow(from, path))
	}
	if _, isVariable := path[free].Value.(ast.Var); !isVariable {
		return s.markUnsupported()
	}
	collection := s.follow(from, path[:free])
	key, value := s.newSlot(path[free]), s.newSlot(nil)
	next := s.eachAlong(slot(value), path[free+1:], then)
	return func(f frame) bool {
		found := collection(f)
		return found == nil || iterate(f, found, key, value, next)
	}
}

// iterate visits a collection in OPA's order, with each key and value in a slot.
func iterate(f frame, collection *ast.Term, keySlot, valueSlot int, next step) bool {
	visit := func(key, value *ast.Term) bool {
		f.slots[keySlot], f.slots[valueSlot] = key, value
		return !f.stopped() && next(f)
	}
	switch collection := collection.Value.(type) {
	case *ast.Array:
		for i := range collection.Len() {
			if !visit(ast.InternedTerm(i), collection.Elem(i)) {
				return false
			}
		}
	case ast.Object:
		return !slices.ContainsFunc(collection.Keys(), func(key *ast.Term) bool { return !visit(key, collection.Get(key)) })
	case ast.Set:
		return !slices.ContainsFunc(collection.Slice(), func(member *ast.Term) bool { return !visit(member, member) })
	}
	return true
}
