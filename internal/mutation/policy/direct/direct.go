// Package direct turns the common part of Rego, once OPA has compiled it, into Go closures. Which variable is bound
// where is settled once, so a run needs none of the unification that is most of the interpreter's cost.
//
// OPA stays the authority. Its own built-in functions are called, and whatever this package doesn't cover, at
// compilation or in a run, any error included, is reported as such for the caller to hand to OPA's interpreter.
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

// Run returns each rule's value, or nil for one that is undefined. It is false if OPA must be asked instead.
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
	return values, !r.abandoned
}

// run is the state of one evaluation.
type run struct {
	input *ast.Term
	// known holds the value of each rule that has been evaluated, by its number.
	known []outcome
	// stack collects the solutions of rules and comprehensions. Each pops its own before anything else goes on.
	stack []*ast.Term
	// abandoned voids the run, which then only unwinds.
	abandoned bool

	builtins topdown.BuiltinContext
	capture  func(*ast.Term) error
	captured *ast.Term
}

type outcome struct {
	done  bool
	value *ast.Term
}

func (r *run) abandon() *ast.Term {
	r.abandoned = true
	return nil
}

// stopped is asked at each turn of a loop and at each call.
func (r *run) stopped() bool {
	r.abandoned = r.abandoned || r.builtins.Cancel.Cancelled()
	return r.abandoned
}

// pop removes what was pushed since the stack had that height. The result is good until the next push.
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
