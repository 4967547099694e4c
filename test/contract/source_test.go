package contract

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const module = "github.com/podtide/podtide/"

// loadSource type-checks what the programs are built from. Libraries come from the build cache.
func loadSource() []*packages.Package {
	var own []string
	packages.Visit(must(packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps},
		"./cmd/...", "./api/...", "./webhook/...", "./policies/...", "./controllers/...", "./config/...", "./examples/...")), nil, func(p *packages.Package) {
		if strings.HasPrefix(p.PkgPath, module) {
			own = append(own, p.PkgPath)
		}
	})
	source := must(packages.Load(&packages.Config{Dir: root, Mode: packages.LoadSyntax}, own...))
	if packages.PrintErrors(source) > 0 {
		panic("the source does not compile")
	}
	return source
}

// eachCall visits the calls whose target is known when compiling.
func eachCall(p *packages.Package, within ast.Node, visit func(call *ast.CallExpr, target *types.Func)) {
	for node := range ast.Preorder(within) {
		if call, isCall := node.(*ast.CallExpr); isCall {
			if target, known := typeutil.Callee(p.TypesInfo, call).(*types.Func); known {
				visit(call, target.Origin())
			}
		}
	}
}

func stringOf(value types.TypeAndValue) (string, bool) {
	if value.Value == nil || value.Value.Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(value.Value), true
}

var (
	// labelKey matches Podtide's own labels, annotations, taints and tags, and those that it honours for other tools' users.
	labelKey = regexp.MustCompile(`^(([a-z]+\.)?podtide\.io|downscaler|another-autoscaler)/[a-z-]*$|^[a-z.-]+/(do-not-|safe-to-evict|scale-down-)[a-z-]*$`)
	routing  = regexp.MustCompile(`^\(\*net/http\.ServeMux\)\.Handle|/webhook\.Server\)\.Register$`)
	// standardFlag matches the calls that define a flag of podtide-wait, which has no cobra command.
	standardFlag = regexp.MustCompile(`^\(\*flag\.FlagSet\)\.(String|Bool|Int|Duration)(?:Var)?$`)
)

// addLiterals finds the names that are only strings in the source.
func (n names) addLiterals(source []*packages.Package) {
	for _, p := range source {
		for _, value := range p.TypesInfo.Types {
			if text, _ := stringOf(value); labelKey.MatchString(text) {
				n.add("label", text)
			}
		}
		for _, file := range p.Syntax {
			eachCall(p, file, func(call *ast.CallExpr, target *types.Func) {
				if routing.MatchString(target.FullName()) {
					n.add("route", firstString(p, call))
				} else if kind := standardFlag.FindStringSubmatch(target.FullName()); kind != nil {
					n.add("flag", "podtide-wait", "--"+firstString(p, call), strings.ToLower(kind[1]))
				}
			})
		}
	}
}

func firstString(p *packages.Package, call *ast.CallExpr) string {
	for _, argument := range call.Args {
		if text, found := stringOf(p.TypesInfo.Types[argument]); found {
			return text
		}
	}
	return ""
}
