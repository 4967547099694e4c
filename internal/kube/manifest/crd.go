package manifest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/podtide/podtide/config"
	"github.com/podtide/podtide/internal/text"
)

// definition holds the API server's validators for one version of a CRD.
type definition struct {
	structure *structuralschema.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

// definitions finds Podtide's CRDs. Each is compiled on first use, since most input has none of their kinds.
var definitions = sync.OnceValues(func() (map[schema.GroupVersionKind]func() (*definition, error), error) {
	crds, err := config.CRDs()
	if err != nil {
		return nil, err
	}
	found := map[schema.GroupVersionKind]func() (*definition, error){}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			gvk := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
			found[gvk] = sync.OnceValues(func() (*definition, error) { return compile(version.Schema.OpenAPIV3Schema) })
		}
	}
	return found, nil
})

func compile(versioned *apiextensionsv1.JSONSchemaProps) (*definition, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &props, nil); err != nil {
		return nil, err
	}
	structure, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &definition{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, nil
}

// applyCRD returns one of Podtide's resources with its defaults, or the first problem that kubectl apply would report.
func applyCRD(doc Document) (Document, error) {
	all, err := definitions()
	if err != nil {
		return doc, fmt.Errorf("load the built-in CRDs: %w", err)
	}
	crd, err := all[doc.GVK]()
	if err != nil {
		return doc, fmt.Errorf("compile the %s CRD: %w", doc.GVK.Kind, err)
	}
	var object map[string]any
	if err := utiljson.Unmarshal(normalize(doc.JSON), &object); err != nil {
		return doc, doc.Errorf("", "%v", err)
	}
	_, _, unknown, _ := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if len(unknown) > 0 {
		return doc, doc.Errorf(unknown[0], "unknown field; check its spelling and indentation")
	}
	unknown = pruning.PruneWithOptions(object, crd.structure, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	// A dump from a newer Podtide may have more status fields.
	if at := slices.IndexFunc(unknown, func(path string) bool { return !strings.HasPrefix(path, "status.") }); at >= 0 {
		return doc, doc.Errorf(unknown[at], "unknown field; %s", crd.suggestField(unknown[at]))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, crd.structure)
	defaulting.Default(object, crd.structure)
	if doc.Name != "" && len(utilvalidation.IsDNS1123Subdomain(doc.Name)) > 0 {
		return doc, doc.Errorf("metadata.name", "%.60q is not a valid name; use lower-case letters, digits, - and ., as in team-a", doc.Name)
	}
	if doc.JSON, err = json.Marshal(object); err != nil {
		return doc, err
	}
	if problems := crd.validate(object); len(problems) > 0 {
		return doc, firstError(doc, problems)
	}
	return doc, nil
}

func (d *definition) validate(object map[string]any) field.ErrorList {
	problems := append(validation.ValidateCustomResource(nil, object, d.openAPI), listtype.ValidateListSetsAndMaps(nil, d.structure, object)...)
	if len(problems) > 0 {
		return problems // CEL rules assume that the object matches the schema.
	}
	problems, _ = d.rules.Validate(context.Background(), nil, d.structure, object, nil, celconfig.RuntimeCELCostBudget)
	return problems
}

// suggestField lists the fields that are allowed where an unknown one was found, and names the nearest.
func (d *definition) suggestField(path string) string {
	parent := *d.structure
	for part := range strings.SplitSeq(path, ".") {
		name, _, _ := strings.Cut(part, "[")
		next, found := parent.Properties[name]
		if !found {
			break
		}
		if parent = next; parent.Items != nil {
			parent = *parent.Items
		}
	}
	names := slices.Sorted(maps.Keys(parent.Properties))
	if nearest := text.Nearest(lastField(path), names); nearest != "" {
		return fmt.Sprintf("did you mean %s? The fields here are %s", nearest, strings.Join(names, ", "))
	}
	return "the fields here are " + strings.Join(names, ", ")
}

// firstError reports the problem nearest the top of the file, because validators walk maps in no fixed order.
func firstError(doc Document, problems field.ErrorList) error {
	var first *Error
	for _, problem := range problems {
		path, message := reword(problem)
		line := doc.lineOf(path)
		// A problem in the whole object often just repeats one in a field, so the field's is preferred.
		if first == nil || first.Field == "" && path != "" || path != "" && (line < first.Line || line == first.Line && path < first.Field) {
			first = &Error{File: doc.File, Line: line, Field: path, Message: message}
		}
	}
	return first
}

func reword(problem *field.Error) (path, message string) {
	path, message = strings.TrimPrefix(problem.Field, "<nil>"), problem.Detail
	if _, rest, found := strings.Cut(message, " in body "); found {
		message = rest
	}
	if _, rest, found := strings.Cut(message, " evaluating rule: "); found {
		message = rest
	}
	// A CEL rule's fieldPath cannot point into metadata, so its message names the field.
	if rest, found := strings.CutPrefix(message, "metadata.name "); found && path == "" {
		return "metadata.name", rest
	}
	switch problem.Type {
	case field.ErrorTypeRequired:
		return path, "is missing; add it"
	case field.ErrorTypeDuplicate:
		return path, "repeats an earlier entry; remove one of them"
	case field.ErrorTypeTypeInvalid:
		if strings.HasPrefix(message, "must be of type integer,string") {
			return path, `must be a whole number or a string; put it in quotes, as in "1.5"`
		}
		return path, message
	}
	if written, ok := problem.BadValue.(string); ok && path != "" {
		message = fmt.Sprintf("%.100q: %s", written, message)
	}
	return path, message
}
