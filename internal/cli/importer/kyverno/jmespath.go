package kyverno

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kyverno/go-jmespath"

	"github.com/podtide/podtide/internal/cli/importer/rego"
)

const (
	maxQuery = 2000
	maxCode  = 8000
)

// These stand for the roots that are only ever followed by a field.
const (
	requestRoot = "request"
	imagesRoot  = "images"
)

// query translates JMESPath that starts from Kyverno's variables.
func (t *translator) query(expression string) value {
	// The parser panics on U+0080.
	if len(expression) > maxQuery || strings.ContainsRune(expression, 0x80) || t.Refusal != nil {
		t.Refuse("it has an expression that is too long, or has a control character")
		return value{}
	}
	tree, err := jmespath.NewParser().Parse(expression)
	if err != nil {
		t.Refuse("%.200q is not JMESPath by itself", placeholder.ReplaceAllString(expression, "{{…}}"))
		return value{}
	}
	return t.compile(tree, nil)
}

// compile translates a node, whose current value is Kyverno's variables if it is nil.
func (t *translator) compile(node jmespath.ASTNode, current *value) value {
	v := t.compileOrRoot(node, current)
	if v.code == requestRoot || v.code == imagesRoot || len(v.code) > maxCode {
		t.Refuse("it has an expression that is too long, or uses the whole of request or images")
	}
	if t.Refusal != nil {
		return value{}
	}
	return v
}

func (t *translator) compileOrRoot(node jmespath.ASTNode, current *value) value {
	switch node.NodeType {
	case jmespath.ASTField:
		if current == nil {
			return t.root(node.Value.(string))
		}
		return t.field(*current, node.Value.(string))
	case jmespath.ASTSubexpression, jmespath.ASTIndexExpression, jmespath.ASTPipe:
		left := t.compileOrRoot(node.Children[0], current)
		return t.compileOrRoot(node.Children[1], &left)
	case jmespath.ASTLiteral:
		if text, isText := node.Value.(string); isText {
			return t.interpolate(text)
		}
		if placeholder.MatchString(rego.Quote(node.Value)) {
			t.Refuse("it has a variable inside a JSON literal")
		}
		return constant(node.Value)
	case jmespath.ASTOrExpression:
		return t.or(t.compile(node.Children[0], current), t.compile(node.Children[1], current))
	case jmespath.ASTFunctionExpression:
		// The parser lets anything stand before the parentheses, as in @().
		name, named := node.Value.(string)
		if !named {
			t.Refuse("it calls something that is not a function's name")
			return value{}
		}
		arguments := make([]value, len(node.Children))
		for i, child := range node.Children {
			arguments[i] = t.compile(child, current)
		}
		return t.call(name, arguments)
	case jmespath.ASTComparator:
		return t.compare(node, current)
	case jmespath.ASTMultiSelectList:
		items := make([]value, len(node.Children))
		for i, child := range node.Children {
			if items[i] = t.compile(child, current); items[i].over != nil {
				t.Refuse("it has a projection inside a list")
			}
		}
		return value{code: listCode(items, func(v value) string { t.Read(v.path); return v.orNull() }), typ: rego.ListOf(rego.Type{}), items: items}
	case jmespath.ASTFlatten:
		return t.flatten(t.compile(node.Children[0], current))
	case jmespath.ASTProjection, jmespath.ASTFilterProjection, jmespath.ASTValueProjection:
		return t.project(node, t.compile(node.Children[0], current))
	case jmespath.ASTIdentity, jmespath.ASTCurrentNode:
		if current != nil {
			return *current
		}
	case jmespath.ASTIndex:
		if current != nil && current.typ.IsList() {
			t.Read(current.path)
			return value{code: rego.Call("imported.at", listOrEmpty(*current), strconv.Itoa(node.Value.(int))), typ: current.typ.Entry(), nullable: true}
		}
	default:
	}
	t.Refuse("it uses JMESPath's %s, which has no translation here", strings.ReplaceAll(rego.Identifier(strings.TrimPrefix(node.NodeType.String(), "AST")), "_", " "))
	return value{}
}

func listOrEmpty(list value) string {
	if list.ref != nil {
		return list.ref.Or("[]")
	}
	return list.code
}

var elementName = regexp.MustCompile(`^element(Index)?(\d?)$`)

func (t *translator) root(name string) value {
	if v := t.variables[name]; v != nil {
		return t.evaluate(v)
	}
	// Policies write || "" for an empty string, but it names a variable that is never there.
	if name == "" {
		return constant(nil)
	}
	if name == requestRoot || name == imagesRoot {
		return value{code: name}
	}
	if match := elementName.FindStringSubmatch(name); match != nil {
		depth := len(t.loops) - 1
		if match[2] != "" {
			depth, _ = strconv.Atoi(match[2])
		}
		if depth >= 0 && depth < len(t.loops) && match[1] != "" {
			return value{code: t.loops[depth].index, typ: rego.Number}
		} else if depth >= 0 && depth < len(t.loops) {
			return reference(t.loops[depth].element)
		}
	}
	t.Refuse("the variable %.80s has no translation", name)
	return value{}
}

// imageParts are the fields of an entry in Kyverno's images.
type imageParts struct {
	Registry string `json:"registry"`
	Path     string `json:"path"`
	Name     string `json:"name"`
	Tag      string `json:"tag"`
	Digest   string `json:"digest"`
}

func (t *translator) field(of value, name string) value {
	switch {
	case of.code == requestRoot:
		return t.requestField(name)
	case of.code == imagesRoot:
		containers := t.Kind.Object().Field(t.Kind.PodSpec()...).Field(name)
		if !containers.Type.Entry().Field("image").IsString() {
			t.Refuse("images.%.80s has no translation for a %s", name, t.Kind.Kind.Kind)
		}
		image := containers.Path.With(rego.AnyEntry, "image")
		t.Read(image)
		images := reference(rego.Ref{Base: t.Value(name+" images", rego.Call("imported.images", containers.Or("[]"))), Type: rego.TypeOf(map[string]imageParts{})})
		images.example = func(wanted any) []rego.Example {
			return []rego.Example{{Path: image, Value: fmt.Sprint(wanted, "/app:1")}}
		}
		return images
	case of.typ.IsKnown() && !of.typ.IsObject():
		t.Refuse("it reads the field %.80s of a value that is not an object", name)
		return value{}
	case of.ref == nil && of.nullable:
		// A field of null is null.
		result := t.field(value{code: rego.Call("imported.either", of.code, "{}"), typ: of.typ}, name)
		return value{code: result.orNull(), typ: result.typ, nullable: true}
	case of.ref == nil:
		of.ref = &rego.Ref{Base: of.code, Type: of.typ}
	}
	if placeholder.MatchString(name) {
		return reference(of.ref.Key(t.interpolate(name).code))
	}
	if of.typ.Same(rego.TypeOf(imageParts{})) && !of.typ.Field(name).IsKnown() {
		t.Refuse("the %.80s of an image has no translation", name)
	}
	return reference(of.ref.Field(name))
}

func (t *translator) requestField(name string) value {
	switch name {
	case "object":
		return reference(t.Kind.Object())
	case "namespace":
		return reference(rego.Namespace.Field("name"))
	case "operation", "userInfo":
		return reference(rego.Request.Field(name))
	}
	t.Refuse("the variable request.%.80s has no translation", name)
	return value{}
}

func isOperation(v value) bool { return v.code == rego.Request.Field("operation").String() }

// or translates ||, for which "", [] and {} are false but 0 is true.
func (t *translator) or(left, right value) value {
	if isOperation(left) {
		return left
	}
	t.Read(left.path.With(rego.AnyEntry, rego.Presence))
	result := value{typ: commonType(left, right), path: left.path, example: left.example, nullable: right.nullable || right.ref != nil}
	isEmpty := slices.Contains([]string{`""`, "[]", "false"}, right.code)
	if isEmpty || right.code == "null" {
		result.first = left.ref
	}
	switch t.use(right); {
	case right.over != nil:
		t.Refuse("it has a projection after ||")
	case left.ref != nil && (left.typ.IsNumber() || result.typ.IsKnown() && isEmpty || left.typ.IsScalar() && !left.typ.IsBoolean() && right.code == `""`):
		result.code = left.ref.Or(right.orNull())
		// The same list, with the same indexes.
		if right.code == "[]" {
			result.items = []value{left}
		}
	case left.ref == nil && !left.nullable && left.typ.IsList() && right.code == "[]":
		result.code = left.code
	default:
		result.code = rego.Call("imported.either", left.orNull(), right.orNull())
	}
	return result
}

// isComparable leaves out numbers, since Kyverno's JMESPath may take the object's 5 and its own 5 to differ.
func isComparable(v value) bool { return v.typ.IsString() || v.typ.IsBoolean() || v.code == "null" }

func (t *translator) compare(node jmespath.ASTNode, current *value) value {
	left, right := t.compile(node.Children[0], current), t.compile(node.Children[1], current)
	function := map[string]string{"tEQ": " == ", "tNE": " != "}[fmt.Sprint(node.Value)]
	if function == "" || left.over != nil || right.over != nil || left.isInfix() || right.isInfix() || !isComparable(left) && !isComparable(right) {
		t.Refuse("of JMESPath's comparisons, only == and != on text and booleans have a translation")
	}
	t.Read(left.path)
	t.Read(right.path)
	if function == " == " && right.isConstant {
		t.Examples = append(t.Examples, left.examples(right.constant)...)
	}
	return value{code: "(" + left.orNull() + function + right.orNull() + ")", typ: rego.Boolean}
}

func (t *translator) flatten(list value) value {
	if len(list.items) > 0 && !slices.ContainsFunc(list.items, func(item value) bool { return item.ref == nil || !item.typ.IsList() }) {
		// The projection that follows drops the nulls of missing lists.
		last := list.items[len(list.items)-1]
		typ := last.typ
		// An ephemeral container has the fields of any other.
		isContainers := func(list rego.Type) bool { return list.Entry().Field("imagePullPolicy").IsKnown() }
		if slices.ContainsFunc(list.items, func(item value) bool { return !item.typ.Same(typ) && (!isContainers(typ) || !isContainers(item.typ)) }) {
			typ = rego.ListOf(rego.Type{})
		}
		t.Reads = slices.DeleteFunc(t.Reads, func(path rego.Path) bool {
			return slices.ContainsFunc(list.items, func(item value) bool { return slices.Equal(item.path, path) })
		})
		codes := make([]string, len(list.items))
		for i, item := range list.items {
			t.Read(item.path.With(rego.AnyEntry, rego.Presence))
			codes[i] = listOrEmpty(item)
		}
		code := rego.Call("array.flatten", "["+strings.Join(codes, ", ")+"]")
		if !slices.ContainsFunc(list.items, func(item value) bool { return item.ref.Base != "input.object" }) {
			code = t.Value("all "+last.path[len(last.path)-1], rego.Call("array.flatten", "[\n"+strings.Join(codes, ",\n")+",\n]"))
		}
		return value{code: code, typ: typ, path: last.path, joins: list.items}
	}
	switch entry := list.typ.Entry(); {
	case list.typ.IsKnown() && !list.typ.IsList(), list.nullable, list.items != nil:
		t.Refuse("it flattens something that may not be a list")
	case entry.IsKnown() && !entry.IsList(), list.ref != nil && !entry.IsKnown():
		return list
	}
	return value{code: rego.Call("array.flatten", list.code), typ: list.typ.Entry(), over: list.over}
}

// project translates list[*].field, list[?filter].field and object.*.field.
func (t *translator) project(node jmespath.ASTNode, list value) value {
	ofValues, filters := node.NodeType == jmespath.ASTValueProjection, node.NodeType == jmespath.ASTFilterProjection
	// The order of an object's values is random in Kyverno, so only images are taken, which conditions test as a set.
	if ofValues && !list.typ.Entry().Same(rego.TypeOf(imageParts{})) || !ofValues && list.typ.IsKnown() && !list.typ.IsList() || list.nullable {
		t.Refuse("it has a projection of something that may not be a list")
		return value{}
	}
	if !ofValues && !filters && node.Children[1].NodeType == jmespath.ASTIdentity {
		return list
	}
	defer t.Scope()()
	ref := rego.Ref{Type: list.typ, Path: list.path}.Entry(t.Variable(list.path))
	entry := reference(ref)
	t.Read(ref.Path.With(rego.Presence))
	lines := []string{"some " + ref.Base + " in " + list.code}
	if filters {
		test := t.compile(node.Children[2], &entry)
		if t.use(test); !test.typ.IsBoolean() {
			test.code = rego.Call("imported.truthy", test.code)
		}
		if test.isInfix() {
			test.code = test.code[1 : len(test.code)-1]
		}
		lines = append(lines, test.code)
	}
	item := t.compile(node.Children[1], &entry)
	if t.Read(item.path); item.nullable || item.over != nil || item.isInfix() {
		t.Refuse("it has a projection whose entries are comparisons, or may be null")
	}
	result := value{code: "[" + item.code + " | " + strings.Join(lines, "; ") + "]", typ: rego.ListOf(item.typ), over: list.over, example: item.example}
	if len(result.code) > 80 && len(t.loops) == 0 && len(t.InScope) == 0 {
		result.code = "[" + item.code + " |\n" + strings.Join(lines, "\n") + "\n]"
	}
	if list.ref != nil {
		result.over = list.ref
	}
	if item.code == entry.code {
		result.path = list.path
	}
	if ofValues {
		result.example = list.example
	}
	return result
}
