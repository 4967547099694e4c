package direct_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
	"pgregory.net/rapid"

	"github.com/podtide/podtide/internal/mutation/policy/direct"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const document = `{"n": 1, "s": "a", "no": false, "nothing": null, "list": [3, "a", [1, 2], {"a": 1}, false, 3],
	"object": {"b": [1], "a": {"a": "a"}, "c": false, "1": 1}, "pairs": [[1, 2], [2, 2], [1]], "empty": []}`

const library = `
members contains x if some x in input.list
members contains "z"
lengths[k] := count(v) if some k, v in input.object
default chosen := "none"
chosen := x if { some x in input.list; is_string(x) }
default unchosen := 0
unchosen := 1 if input.absent
flag if input.list[_] == 3
flag if input.absent
off := false
same(x) := x
kind(x) := "text" if { is_string(x) } else := "list" if { is_array(x) } else := false
default big(_) := false
big(x) if x > 1
first([x, _]) := x
named("a") := 1
named(3) := 2
any_of(xs) := x if some x in xs
twice(x, x) if true
`

type outcome int

const (
	refusedByOPA outcome = iota
	leftToOPA
	agreed
)

type testingT interface{ Fatalf(string, ...any) }

// compare evaluates data.p.out both ways, and fails if this package gives an answer that is not OPA's.
func compare(t testingT, rules string) outcome {
	compiler, err := ast.CompileModules(map[string]string{"p.rego": "package p\n" + rules + library})
	if err != nil {
		return refusedByOPA
	}
	value := ast.MustParseTerm(document).Value
	plain, _ := ast.JSON(value)
	program := direct.Compile(compiler, ast.NewObject(ast.Item(ast.StringTerm("base"), ast.NewTerm(value))), []ast.Ref{ast.MustParseRef("data.p.out")})
	if program == nil {
		return leftToOPA
	}
	got, ok := program.Run(context.Background(), ast.NewTerm(ast.LazyObject(plain.(map[string]any))), topdown.NewCancel())
	if !ok {
		return leftToOPA
	}
	results, err := rego.New(rego.Compiler(compiler), rego.Query("data.p.out"), rego.Input(plain),
		rego.Store(inmem.NewFromObject(map[string]any{"base": plain}))).Eval(context.Background())
	if err != nil || len(results) != 1 {
		t.Fatalf("%s\ngives %v, and in OPA %v and the error %v", rules, got, results, err)
	}
	if gotJSON, _ := ast.JSONWithOpt(got[0].Value, ast.JSONOpt{SortSets: true}); !cmp.Equal(results[0].Expressions[0].Value, gotJSON) {
		t.Fatalf("%s\ngives %v, and in OPA %v", rules, gotJSON, results[0].Expressions[0].Value)
	}
	return agreed
}

func TestWhatIsCoveredAndWhatIsLeftToOPA(t *testing.T) {
	for body, want := range map[string]outcome{
		`x := [m | some m in members]`:                                   agreed,
		`x := [[k, v] | some k, v in lengths]`:                           agreed,
		`x := {k: kind(v) | some k, v in data.base.object}`:              agreed,
		`x := [chosen, unchosen, flag, off, big(0), big(2), named("a")]`: agreed,
		`some [x, 2] in input.pairs`:                                     agreed,
		`x := 1; every i, p in input.pairs { i < 3; count(p) > 0 }`:      agreed,
		`x := 1; every p in input.empty { p == 9 }`:                      agreed,
		`x := $"{input.s} and {input.absent}"`:                           agreed,
		`x := 1 / 0`:                                                     agreed,
		`x := any_of(input.list)`:                                        leftToOPA,
		`x := {"a": v | some v in input.list}`:                           leftToOPA,
		`x := flag with input as {}`:                                     leftToOPA,
		`x := 1; kind("a", false)`:                                       leftToOPA,
		`some k in [1, 2]; x := [i | input.pairs[i][0] = k]`:             leftToOPA,
		`walk(input, [x, 3])`:                                            leftToOPA,
		`x := data.base.list["0"]`:                                       leftToOPA,
	} {
		if got := compare(t, "out contains x if { "+body+" }"); got != want {
			t.Errorf("%s: got outcome %d, want %d", body, got, want)
		}
	}
}

// generator writes random Rego that is mostly well formed.
type generator struct {
	*rapid.T
	variables []string
	made      int
}

func (a *generator) pick(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(a.T, "choice")
}

// fill replaces each T in a pattern with a term, each C with a likely collection and each V with a new name.
func (a *generator) fill(pattern string, depth int) string {
	var filled strings.Builder
	for _, c := range pattern {
		switch c {
		case 'T':
			filled.WriteString(a.term(depth - 1))
		case 'C':
			filled.WriteString(a.pick(append([]string{"input.list", "input.object", "data.base.pairs", "members", "lengths", "input.empty"}, a.variables...)...))
		case 'V':
			a.made++
			fmt.Fprint(&filled, "v", a.made)
		default:
			filled.WriteRune(c)
		}
	}
	return filled.String()
}

func (a *generator) term(depth int) string {
	switch kind := a.pick("variable", "variable", "leaf", "leaf", "compound", "comprehension"); {
	case kind == "variable" && len(a.variables) > 0:
		return a.pick(a.variables...)
	case kind == "compound" && depth > 0:
		return a.fill(a.pick("[T, T]", "{T, T}", `{"a": T}`, "{T: T}", "C[T]", "C[_]", "count(C)", "same(T)", "kind(T)", "big(T)", "first(T)",
			"named(T)", "any_of(C)", "(T == T)", "(T in C)", `object.get(input, "n", T)`), depth)
	case kind == "comprehension" && depth > 0:
		outer := len(a.variables)
		body := a.body(depth - 1)
		defer func() { a.variables = a.variables[:outer] }()
		return fmt.Sprintf(a.fill(a.pick("[T | %s]", "{T | %s}", "{T: T | %s}"), 0), body)
	}
	return a.pick("1", "3", `"a"`, "false", "null", "input.n", "input.s", "input.no", "input.absent", "data.base.object.a", "data.base.absent",
		"input.list", "chosen", "unchosen", "flag", "off", "members")
}

func (a *generator) body(depth int) string {
	var expressions []string
	for range rapid.IntRange(1, 3).Draw(a.T, "length") {
		pattern := a.pick("some X in C", "some X in C", "some X, Y in C", "X := T", "X := T", "[X, Y] := T", "X = C[Y]", "C[X]", "T = X",
			"T", "not T", "T == T", "T != T", "not T == T", "twice(T, T)", "big(T)", "not kind(T)", "every X in C { %s }")
		expression, outer := a.fill(pattern, depth+1), len(a.variables)
		for _, placeholder := range []string{"X", "Y"} {
			if strings.Contains(pattern, placeholder) {
				a.variables = append(a.variables, a.fill("V", 0))
				expression = strings.Replace(expression, placeholder, a.variables[len(a.variables)-1], 1)
			}
		}
		if strings.HasPrefix(pattern, "every") {
			expression = fmt.Sprintf(expression, a.fill(a.pick("T", "T != T", "not T"), 0))
			a.variables = a.variables[:outer]
		}
		expressions = append(expressions, expression)
	}
	return strings.Join(expressions, "; ")
}

func TestRandomRegoGetsOPAsAnswer(t *testing.T) {
	outcomes := map[outcome]int{}
	rapid.Check(t, func(t *rapid.T) {
		a := &generator{T: t}
		body := a.body(1)
		outcomes[compare(t, fmt.Sprintf("out contains [%s] if { %s }", strings.Join(a.variables, ", "), body))]++
	})
	if t.Logf("outcomes: %v", outcomes); outcomes[agreed] < outcomes[refusedByOPA]+outcomes[leftToOPA] {
		t.Error("too few of the programs were compared")
	}
}
