// Package direct compiles a common subset of Rego, after OPA's compiler, into Go closures. Variable bindings are
// resolved at compile time, which avoids the unification that is most of the interpreter's cost.
//
// OPA defines the correct result, and its built-in functions are called as they are. On anything outside the subset,
// and on any error, this package tells the caller to fall back to OPA's interpreter.
package direct

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
)

// Program evaluates some rules. It is safe for concurrent use.
type Program struct {
	documents []*document
	rules     int
}

// Compile returns nil if the rules, or any that they use, need more than this package covers.
func Compile(compiler *ast.Compiler, data ast.Value, rules []ast.Ref) *Program {
	l := &linker{compiler: compiler, data: ast.NewTerm(data), documents: map[*ast.TreeNode]*document{}}
	program := &Program{}
	for _, ref := range rules {
		found, rest := l.resolve(ref)
		if found == nil || len(rest) > 0 {
			return nil
		}
		program.documents = append(program.documents, found)
	}
	if l.unsupported {
		return nil
	}
	program.rules = len(l.documents)
	return program
}

// Run returns each rule's value, or nil for one that is undefined. If ok is false, use OPA's interpreter instead.
func (p *Program) Run(ctx context.Context, input *ast.Term, cancel topdown.Cancel) (values []*ast.Term, ok bool) {
	r := &run{input: input, known: make([]outcome, p.rules), stack: make([]*ast.Term, 0, 16)}
	r.builtins = topdown.BuiltinContext{Context: ctx, Cancel: cancel, Metrics: metrics.NoOp(), Cache: builtins.Cache{}}
	r.capture = func(result *ast.Term) error {
		r.captured = result
		return nil
	}
	for _, document := range p.documents {
		values = append(values, document.value(r))
	}
	return values, !r.fellBack
}

// run is the state of one evaluation.
type run struct {
	input *ast.Term
	// known holds the value of each rule that has been evaluated, by its number.
	known []outcome
	// stack collects the solutions of rules and comprehensions. Each pops its own before anything else goes on.
	stack []*ast.Term
	// fellBack means that the interpreter is needed. The run unwinds, and its result is discarded.
	fellBack bool

	builtins topdown.BuiltinContext
	capture  func(*ast.Term) error
	captured *ast.Term
}

type outcome struct {
	done  bool
	value *ast.Term
}

func (r *run) fallBack() *ast.Term {
	r.fellBack = true
	return nil
}

// stopped is checked at each loop iteration and function call.
func (r *run) stopped() bool {
	r.fellBack = r.fellBack || r.builtins.Cancel.Cancelled()
	return r.fellBack
}

// pop removes what was pushed since the stack had that height. The result is valid until the next push.
func (r *run) pop(height int) []*ast.Term {
	popped := r.stack[height:]
	r.stack = r.stack[:height]
	return popped
}

// frame holds the variables of one rule's body, by slot.
type frame struct {
	*run
	slots []*ast.Term
}

// step finds each solution of the rest of a body. It returns false to end the search.
type step func(frame) bool

// getter evaluates a term whose variables are bound. It returns nil for undefined.
type getter func(frame) *ast.Term
