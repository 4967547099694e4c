package policy

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/internal/kube/manifest"
)

// checkData checks the settings that Podtide itself reads. The rest are left to the policies.
func checkData(root *yaml.Node, policies []string) error {
	if !isMappingOrEmpty(root) {
		return fmt.Errorf("line %d: the file must be a mapping that starts with `settings:`", root.Line)
	}
	for key, value := range pairs(root) {
		switch {
		case key.Value == "settings" && !isMappingOrEmpty(value):
			return fmt.Errorf("line %d: settings must map each policy's name to its settings", value.Line)
		case key.Value == "settings":
			if err := checkSettings(value); err != nil {
				return err
			}
		case strings.EqualFold(key.Value, "settings"):
			return fmt.Errorf("line %d: keys are case-sensitive; write `settings:`", key.Line)
		case key.Value == "podtide":
			return fmt.Errorf("line %d: data.podtide is reserved for Rego packages; put settings under `settings:`", key.Line)
		case slices.Contains(policies, key.Value):
			return fmt.Errorf("line %d: %s is a policy; put its settings under `settings:`", key.Line, key.Value)
		}
	}
	return nil
}

func checkSettings(settings *yaml.Node) error {
	for policy, own := range pairs(settings) {
		for key, value := range pairs(own) {
			switch {
			case key.Value == "required" && value.ShortTag() != "!!bool":
				return fmt.Errorf("line %d: settings.%s.required must be true or false", value.Line, policy.Value)
			case policy.Value == "scheduler" && key.Value == "name" && !isName(value):
				return fmt.Errorf("line %d: settings.scheduler.name must name a scheduler; write one such as podtide-scheduler, or leave the key out", value.Line)
			case policy.Value == "scheduler" && key.Value == "lease" && !isName(value):
				return fmt.Errorf("line %d: settings.scheduler.lease must name a Lease in Podtide's namespace, or be none", value.Line)
			}
		}
	}
	return nil
}

func isName(node *yaml.Node) bool {
	return node.ShortTag() == "!!str" && len(validation.IsDNS1123Subdomain(node.Value)) == 0
}

func isMappingOrEmpty(node *yaml.Node) bool {
	return node.ShortTag() == "!!map" || node.ShortTag() == "!!null"
}

func setting(settings map[string]any, policy, key string) any {
	own, _ := settings[policy].(map[string]any)
	return own[key]
}

// positionOfSetting returns the file:line of a key under settings.
func (f *Files) positionOfSetting(name string) string {
	for _, file := range dataFiles {
		roots, _ := manifest.Trees(file, f.Content[file]) // Any error was reported when the data was loaded.
		for _, root := range roots {
			for _, settings := range pairs(root) {
				for key := range pairs(settings) {
					if key.Value == name {
						return fmt.Sprintf("%s:%d", f.Path(file), key.Line)
					}
				}
			}
		}
	}
	return f.Path(dataFiles[0]) + ":1"
}
