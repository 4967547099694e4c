package importer

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/kube/manifest"
)

// maxPatternBytes bounds memory: a compiled pattern is about a hundred times the size of its text.
const maxPatternBytes = 64 << 10

type priorities map[int32][]*regexp.Regexp

func (p priorities) of(name string) int32 {
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(p))) {
		if slices.ContainsFunc(p[priority], func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) }) {
			return priority
		}
	}
	return 0
}

func (a *autoscaler) priorities() (priorities, error) {
	const name = "cluster-autoscaler-priority-expander"
	expanders := a.take("expander")
	if rest := strings.Trim(strings.Replace(expanders, "priority", "", 1), ","); rest != "" {
		a.warn(a.document, containersPath, "--expander=%s is not carried over; among groups of equal priority, Podtide picks the cheapest machines", rest)
	}
	if !strings.Contains(expanders, "priority") {
		return nil, nil
	}
	at := slices.IndexFunc(a.documents, func(d manifest.Document) bool { return d.GVK.Kind == "ConfigMap" && d.Name == name })
	if at < 0 {
		a.warn(a.document, containersPath, "--expander=priority needs the ConfigMap %s; pass its file too", name)
		return nil, nil
	}
	a.used[at] = true
	d, compiled := a.documents[at], priorities{}
	var configMap corev1.ConfigMap
	if err := d.Decode(&configMap); err != nil {
		return nil, err
	}
	written := []byte(configMap.Data["priorities"])
	_, err := manifest.Trees(name, written)
	if invalid, located := errors.AsType[*manifest.Error](err); located {
		return nil, d.Errorf("data.priorities", "at its line %d: %s", invalid.Line, invalid.Message)
	}
	var patterns map[int32][]string
	if err := yaml.Unmarshal(written, &patterns); err != nil || len(patterns) == 0 {
		return nil, d.Errorf("data.priorities", "must map each priority to a list of patterns, such as 10: ['.*spot.*']")
	}
	size := 0
	for priority, list := range patterns {
		for _, text := range list {
			if size += len(text) + 1; size > maxPatternBytes {
				return nil, d.Errorf("data.priorities", "the patterns come to more than %d KiB; shorten them", maxPatternBytes>>10)
			}
			pattern, err := regexp.Compile(text)
			if err != nil {
				return nil, d.Errorf("data.priorities", "%v", err)
			}
			compiled[priority] = append(compiled[priority], pattern)
		}
	}
	return compiled, nil
}
