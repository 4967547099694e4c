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
)

// definition is what the API server makes of one version of a CRD.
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

// applyCRD returns one of Podtide's resources with its defaults, or the first fault that kubectl apply would report.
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
	if err := utiljson.Unmarshal(doc.JSON, &object); err != nil {
		return doc, doc.Errorf("", "%v", err)
	}
	_, _, unknown, _ := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if len(unknown) > 0 {
		return doc, doc.Errorf(unknown[0], "unknown field; check its spelling and indentation")
	}
	unknown = pruning.PruneWithOptions(object, crd.structure, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	// A later Podtide may report more in a dump's status, and nobody types that.
	if at := slices.IndexFunc(unknown, func(path string) bool { return !strings.HasPrefix(path, "status.") }); at >= 0 {
		return doc, doc.Errorf(unknown[at], "unknown field; the fields here are %s", crd.fieldsBeside(unknown[at]))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, crd.structure)
	defaulting.Default(object, crd.structure)
	if doc.Name != "" && len(utilvalidation.IsDNS1123Subdomain(doc.Name)) > 0 {
		return doc, doc.Errorf("metadata.name", "%.60q is not a valid name; use lower-case letters, digits, - and ., as in team-a", doc.Name)
	}
	if doc.JSON, err = json.Marshal(object); err != nil {
		return doc, err
	}
	if faults := crd.validate(object); len(faults) > 0 {
		return doc, firstFault(doc, faults)
	}
	return doc, nil
}

func (d *definition) validate(object map[string]any) field.ErrorList {
	faults := append(validation.ValidateCustomResource(nil, object, d.openAPI), listtype.ValidateListSetsAndMaps(nil, d.structure, object)...)
	if len(faults) > 0 {
		return faults // Rules take the object's shape for granted.
	}
	faults, _ = d.rules.Validate(context.Background(), nil, d.structure, object, nil, celconfig.RuntimeCELCostBudget)
	return faults
}

// fieldsBeside lists the fields that are allowed where an unknown one was found.
func (d *definition) fieldsBeside(path string) string {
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
	return strings.Join(slices.Sorted(maps.Keys(parent.Properties)), ", ")
}

// firstFault reports the fault nearest the top of the file, because validators walk maps in no fixed order.
func firstFault(doc Document, faults field.ErrorList) error {
	var first *Error
	for _, fault := range faults {
		path, message := reword(fault)
		line := doc.lineOf(path)
		// A fault in the whole object often only sums up one in a field.
		if first == nil || first.Field == "" && path != "" || path != "" && (line < first.Line || line == first.Line && path < first.Field) {
			first = &Error{File: doc.File, Line: line, Field: path, Message: message}
		}
	}
	return first
}

func reword(fault *field.Error) (path, message string) {
	path, message = strings.TrimPrefix(fault.Field, "<nil>"), fault.Detail
	if _, rest, found := strings.Cut(message, " in body "); found {
		message = rest
	}
	if _, rest, found := strings.Cut(message, " evaluating rule: "); found {
		message = rest
	}
	// A rule cannot point into metadata, so its message does.
	if rest, found := strings.CutPrefix(message, "metadata.name "); found && path == "" {
		return "metadata.name", rest
	}
	switch fault.Type {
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
	if text, ok := fault.BadValue.(string); ok && path != "" {
		message = fmt.Sprintf("%.100q: %s", text, message)
	}
	return path, message
}
