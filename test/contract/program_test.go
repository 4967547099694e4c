package contract

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podtide/podtide/internal/cli"
)

func (n names) addCommands() { n.addCommand(cli.Command()) }

func (n names) addCommand(cmd *cobra.Command) {
	path := cmd.CommandPath()
	n.add("command", path)
	for _, alias := range cmd.Aliases {
		n.add("command", path, "alias", alias)
	}
	cmd.InitDefaultVersionFlag()
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			n.add("flag", path, "--"+f.Name, f.Value.Type())
			if f.Shorthand != "" {
				n.add("flag", path, "--"+f.Name, "-"+f.Shorthand)
			}
		})
	}
	for _, sub := range cmd.Commands() {
		n.addCommand(sub)
	}
}

// A Desc shows its name and labels only as text.
var (
	description = regexp.MustCompile(`fqName: "(podtide_\w+)".*variableLabels: {(.*)}}$`)
	word        = regexp.MustCompile(`\w+`)
)

// addMetrics also finds metrics that have no series yet. Importing the commands has registered them all.
func (n names) addMetrics() {
	descs := make(chan *prometheus.Desc)
	go func() {
		defer close(descs)
		metrics.Registry.(prometheus.Collector).Describe(descs)
	}()
	for desc := range descs {
		if parts := description.FindStringSubmatch(desc.String()); parts != nil {
			n.add("metric", parts[1])
			for _, label := range word.FindAllString(parts[2], -1) {
				n.add("metric", parts[1], label)
			}
		}
	}
}

// addRegoInput mutates a pod with a policy that copies its input to an annotation.
func (n names) addRegoInput() {
	var output strings.Builder
	cmd := cli.Command()
	cmd.SetArgs([]string{"mutate", "-f", "testdata/objects.yaml", "--policies", "testdata/policies", "-o", "json"})
	cmd.SetOut(&output)
	must(cmd.ExecuteC())
	var list struct{ Items []json.RawMessage }
	must(0, json.Unmarshal([]byte(output.String()), &list))
	var pod corev1.Pod
	must(0, json.Unmarshal(list.Items[len(list.Items)-1], &pod))
	var input any
	must(0, json.Unmarshal([]byte(pod.Annotations["input"]), &input))
	n.addInputField("input", input)
}

func (n names) addInputField(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		n.add("rego", path, "object")
		if path == "input.object" || path == "input.namespace.labels" {
			return // Their keys are the user's.
		}
		for key, field := range value {
			n.addInputField(path+"."+key, field)
		}
	case []any:
		n.add("rego", path, "array")
		for _, item := range value {
			n.addInputField(path+"[]", item)
		}
	default:
		n.add("rego", path, fmt.Sprintf("%T", value))
	}
}
