package contract

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/podtide/podtide/config"
)

func (n names) addCRDs() {
	for _, crd := range must(config.CRDs()) {
		kind := crd.Spec.Names.Kind
		n.add("crd", kind, "is", crd.Name, string(crd.Spec.Scope))
		for _, short := range crd.Spec.Names.ShortNames {
			n.add("crd", kind, "short-name", short)
		}
		for _, version := range crd.Spec.Versions {
			if version.Served {
				n.addCRDField("crd "+kind+"/"+version.Name+" $", version.Schema.OpenAPIV3Schema)
			}
		}
	}
}

func (n names) addCRDField(field string, schema *apiextensionsv1.JSONSchemaProps) {
	if schema.XIntOrString {
		n.add(field, "int-or-string")
	} else {
		n.add(field, schema.Type)
	}
	for _, value := range schema.Enum {
		n.add(field, allows, string(value.Raw))
	}
	if schema.Type == "string" && len(schema.Enum) == 0 {
		n.add(field, anyValue)
	}
	for _, name := range schema.Required {
		if schema.Properties[name].Default == nil {
			n.add(field, requires, name)
		}
	}
	for name, property := range schema.Properties {
		n.addCRDField(field+"."+name, &property)
	}
	if schema.Items != nil {
		n.addCRDField(field+"[]", schema.Items.Schema)
	}
	if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
		n.addCRDField(field+".*", values.Schema)
	}
}

// valuesSchema is the part of JSON Schema that the chart uses. A CRD's schema type cannot hold it, since a type may be a list here.
type valuesSchema struct {
	Ref                     string `json:"$ref"`
	Type                    json.RawMessage
	Enum                    []json.RawMessage
	Properties, Definitions map[string]*valuesSchema
	Items                   *valuesSchema
	// AdditionalProperties is a schema or a boolean.
	AdditionalProperties json.RawMessage
}

// addChartValues reads the schema and not values.yaml, since Helm refuses any value that the schema lacks.
func (n names) addChartValues() {
	var schema valuesSchema
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(root, "charts/podtide/values.schema.json"))), &schema))
	n.addChartValue("chart $", &schema, schema.Definitions)
}

func (n names) addChartValue(value string, schema *valuesSchema, definitions map[string]*valuesSchema) {
	if schema.Ref != "" {
		schema = definitions[path.Base(schema.Ref)]
	}
	for _, kind := range word.FindAllString(string(schema.Type), -1) {
		n.add(value, kind)
	}
	for _, choice := range schema.Enum {
		n.add(value, allows, string(choice))
	}
	if strings.Contains(string(schema.Type), "string") && len(schema.Enum) == 0 {
		n.add(value, anyValue)
	}
	for name, property := range schema.Properties {
		n.addChartValue(value+"."+name, property, definitions)
	}
	if schema.Items != nil {
		n.addChartValue(value+"[]", schema.Items, definitions)
	}
	if entries := new(valuesSchema); json.Unmarshal(schema.AdditionalProperties, entries) == nil {
		n.addChartValue(value+".*", entries, definitions)
	}
}
