package contract

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// exports formats Go declarations so that moving code under internal changes nothing.
type exports struct {
	names
	// aliases gives the public name of each internal type that has one.
	aliases map[string]string
}

func (n names) addGoExports(source []*packages.Package) {
	e, objects := exports{n, map[string]string{}}, []types.Object{}
	for _, p := range source {
		if p.Name == "main" || slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
				if declared, isType := object.(*types.TypeName); isType && declared.IsAlias() {
					e.aliases[types.Unalias(object.Type()).String()] = publicName(object)
				}
			}
		}
	}
	for _, object := range objects {
		switch name := publicName(object); object := object.(type) {
		case *types.Const:
			n.add("go", name, "const", e.format(object.Type()), "=", object.Val().ExactString())
		case *types.Var:
			n.add("go", name, "var", e.format(object.Type()))
		case *types.Func:
			n.add("go", name, e.format(object.Type()))
		case *types.TypeName:
			e.addType(name, object.Type())
		}
	}
}

func publicName(object types.Object) string {
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func (e exports) addType(name string, t types.Type) {
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		e.add("go", name, "type struct")
		for field := range fields.Fields() {
			if field.Exported() {
				e.add("go", name+"."+field.Name(), "field", e.format(field.Type()))
			}
		}
	} else {
		e.add("go", name, "type", e.format(t.Underlying()))
	}
	// A value method is in both method sets, so changing it to a pointer receiver is reported.
	for receiver, of := range map[string]types.Type{"value": t, "pointer": types.NewPointer(t)} {
		for selection := range types.NewMethodSet(of).Methods() {
			if method := selection.Obj(); method.Exported() && strings.HasPrefix(method.Pkg().Path(), module) {
				e.add("go", name+"."+method.Name(), receiver, e.format(method.Type()))
			}
		}
	}
}

var internalType = regexp.MustCompile(regexp.QuoteMeta(module) + `([\w/]+/)?internal/[\w/]+\.\w+`)

// format leaves out the names of parameters and of internal types, which no caller can write.
func (e exports) format(t types.Type) string {
	if signature, isFunc := t.(*types.Signature); isFunc {
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	text := internalType.ReplaceAllStringFunc(t.String(), func(name string) string { return cmp.Or(e.aliases[name], "internal") })
	return strings.ReplaceAll(text, module, "")
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(0, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}
