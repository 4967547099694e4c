package soak

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	// brokenGuard is the environment variable that names the guard to switch off, so one build serves every guard.
	brokenGuard = "PODTIDE_SOAK_BROKEN_GUARD"
	guardMarker = "//chaos:guard "
)

// insertion is source text to add at a position.
type insertion struct {
	at   token.Pos
	text string
}

// sabotage disables the marked code while the Go expression off is true. It returns nil if the code is of the wrong kind.
type sabotage func(marked ast.Node, off string) []insertion

func always(marked ast.Node, off string) []insertion { return forced(marked, ") || "+off) }
func never(marked ast.Node, off string) []insertion  { return forced(marked, ") && !"+off) }

// forced changes the condition of an if or a case.
func forced(marked ast.Node, suffix string) []insertion {
	var condition ast.Expr
	switch marked := marked.(type) {
	case *ast.IfStmt:
		condition = marked.Cond
	case *ast.CaseClause:
		condition = marked.List[0]
	default:
		return nil
	}
	return []insertion{{condition.Pos(), "("}, {condition.End(), suffix}}
}

// skipped leaves out an assignment.
func skipped(marked ast.Node, off string) []insertion {
	if _, assigns := marked.(*ast.AssignStmt); !assigns {
		return nil
	}
	return []insertion{{marked.Pos(), "if !" + off + " { "}, {marked.End(), " }"}}
}

// returns makes a function return at once. In results, $0 is its receiver and $1 its first parameter.
func returns(results string) sabotage {
	return func(marked ast.Node, off string) []insertion {
		function, isFunction := marked.(*ast.FuncDecl)
		if !isFunction {
			return nil
		}
		names := []*ast.Ident{nil}
		if function.Recv != nil {
			names = slices.Clone(function.Recv.List[0].Names)
		}
		for _, parameter := range function.Type.Params.List {
			names = append(names, parameter.Names...)
		}
		expanded := os.Expand(results, func(digit string) string {
			i, _ := strconv.Atoi(digit)
			return names[i].Name
		})
		return []insertion{{function.Body.Lbrace + 1, "if " + off + " { return " + expanded + " };"}}
	}
}

// overlay copies each file that has a guard, adds the off switches, and returns the file for `go build -overlay`.
func overlay(t *testing.T) string {
	t.Helper()
	dir, replace, marked := t.TempDir(), map[string]string{}, map[string]int{}
	write := func(path string, source []byte) error {
		replace[path] = filepath.Join(dir, strings.ReplaceAll(path, string(filepath.Separator), "_"))
		return os.WriteFile(replace[path], source, 0o600)
	}
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(source, []byte(guardMarker)) {
			return err
		}
		file, changed, err := addSwitches(path, source, marked)
		if err != nil {
			return err
		}
		if err := write(path, changed); err != nil {
			return err
		}
		return write(filepath.Join(filepath.Dir(path), "broken.go"), fmt.Appendf(nil, "package %s\nimport \"os\"\nvar brokenGuard = os.Getenv(%q)\n", file.Name, brokenGuard))
	}
	root, err := filepath.Abs(filepath.Join("..", ".."))
	if err == nil {
		err = filepath.WalkDir(root, visit)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range guards {
		if marked[g.name] != 1 {
			t.Fatalf("the source has the comment %q %d times, not once", guardMarker+g.name, marked[g.name])
		}
	}
	path := filepath.Join(dir, "overlay.json")
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err == nil {
		err = os.WriteFile(path, encoded, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// addSwitches sabotages the statement or function after each marker in one file, and counts the markers in marked.
func addSwitches(path string, source []byte, marked map[string]int) (*ast.File, []byte, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.ParseComments)
	if err != nil {
		return nil, nil, err
	}
	var insertions []insertion
	for _, group := range file.Comments {
		last := group.List[len(group.List)-1]
		name, isMarker := strings.CutPrefix(last.Text, guardMarker)
		if !isMarker {
			continue
		}
		i := slices.IndexFunc(guards, func(g guard) bool { return g.name == name })
		if i < 0 {
			return nil, nil, fmt.Errorf("%s: no test breaks the guard %q", positions.Position(last.Pos()), name)
		}
		var added []insertion
		for node := range ast.Preorder(file) {
			if node.Pos() > last.End() {
				added = guards[i].off(node, fmt.Sprintf("(brokenGuard == %q)", name))
				break
			}
		}
		if added == nil {
			return nil, nil, fmt.Errorf("%s: the guard %q marks another kind of statement than its test breaks", positions.Position(last.Pos()), name)
		}
		insertions = append(insertions, added...)
		marked[name]++
	}
	slices.SortFunc(insertions, func(a, b insertion) int { return int(b.at - a.at) })
	for _, i := range insertions {
		source = slices.Insert(source, positions.Position(i.at).Offset, []byte(i.text)...)
	}
	return file, source, nil
}
