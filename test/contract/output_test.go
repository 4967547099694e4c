package contract

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// addJSONOutput finds the types that commands print, by following values back from the JSON encoder through
// the functions that pass them on. A run would not show the keys that are left out when empty.
func (n names) addJSONOutput(source []*packages.Package) {
	// printers gives, for each function that prints JSON, the index of the parameter that it prints.
	printers := map[string]int{"(*encoding/json.Encoder).Encode": 0}
	for known := 0; known < len(printers); {
		known = len(printers)
		for _, p := range source {
			for _, file := range p.Syntax {
				for _, declaration := range file.Decls {
					if function, isFunc := declaration.(*ast.FuncDecl); isFunc {
						n.addPrinted(p, function, printers)
					}
				}
			}
		}
	}
}

func (n names) addPrinted(p *packages.Package, function *ast.FuncDecl, printers map[string]int) {
	caller := p.TypesInfo.Defs[function.Name].(*types.Func)
	eachCall(p, function, func(call *ast.CallExpr, target *types.Func) {
		index, prints := printers[target.FullName()]
		if !prints {
			return
		}
		value := call.Args[index]
		name, _ := value.(*ast.Ident)
		passedOn := slices.IndexFunc(slices.Collect(caller.Signature().Params().Variables()), func(v *types.Var) bool { return v == p.TypesInfo.Uses[name] })
		if t := p.TypesInfo.TypeOf(value); types.IsInterface(t) && passedOn >= 0 {
			printers[caller.FullName()] = passedOn
		} else if p.Imports["github.com/spf13/cobra"] != nil {
			n.addKeys("json "+strings.TrimSuffix(filepath.Base(p.Fset.File(call.Pos()).Name()), ".go")+" $", t, nil)
		}
	})
}

// addKeys follows the rules of encoding/json. above holds the types that enclose this one.
func (n names) addKeys(path string, t types.Type, above []types.Type) {
	if pointer, isPointer := t.Underlying().(*types.Pointer); isPointer {
		t = pointer.Elem()
	}
	if encoder, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalJSON"); encoder != nil {
		n.add(path, "string") // Times, durations and quantities.
		return
	}
	if slices.Contains(above, t) {
		return
	}
	switch kind := t.Underlying().(type) {
	case *types.Struct:
		n.add(path, "object")
		for i := range kind.NumFields() {
			key, _, _ := strings.Cut(reflect.StructTag(kind.Tag(i)).Get("json"), ",")
			if field := kind.Field(i); field.Embedded() && key == "" {
				n.addKeys(path, field.Type(), append(above, t))
			} else if field.Exported() && key != "-" {
				n.addKeys(path+"."+cmp.Or(key, field.Name()), field.Type(), append(above, t))
			}
		}
	case *types.Slice:
		n.addKeys(path+"[]", kind.Elem(), above)
	case *types.Map:
		n.addKeys(path+".*", kind.Elem(), above)
	case *types.Basic:
		if kind.Info()&types.IsNumeric != 0 {
			n.add(path, "number")
		} else {
			n.add(path, kind.Name())
		}
	default:
		n.add(path, "any")
	}
}

// outputs gives, for each released JSON document, the name that it has now.
type outputs map[string]string

// matchOutputs pairs documents by their keys. They are named after the file that prints them, which may be renamed.
func matchOutputs(released, now names) outputs {
	matched, candidates := outputs{}, documents(now)
	for name, keys := range documents(released) {
		most := 0
		for _, candidate := range slices.Sorted(maps.Keys(candidates)) {
			shared := len(slices.DeleteFunc(keys.sorted(), func(key string) bool { return !candidates[candidate][key] }))
			if shared > most {
				matched[name], most = candidate, shared
			}
		}
	}
	return matched
}

func documents(all names) map[string]names {
	byName := map[string]names{}
	for line := range all {
		if name, key, isJSON := splitOutput(line); isJSON {
			if byName[name] == nil {
				byName[name] = names{}
			}
			byName[name].add(key)
		}
	}
	return byName
}

func splitOutput(line string) (document, key string, isJSON bool) {
	line, isJSON = strings.CutPrefix(line, "json ")
	document, key, _ = strings.Cut(line, " ")
	return document, key, isJSON
}

func (o outputs) rename(line string) string {
	if document, key, isJSON := splitOutput(line); isJSON {
		return "json " + o[document] + " " + key
	}
	return line
}
