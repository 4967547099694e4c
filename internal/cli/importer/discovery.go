package importer

import (
	"strconv"
	"strings"
)

// selector selects cloud groups by their tags.
type selector struct {
	tags             map[string]string
	minSize, maxSize int32
}

// anySize is high enough that each discovered group keeps its own maximum.
const anySize = 1000

// discoverySelectors reads --node-group-auto-discovery. If the flag is repeated, a group must match any one value on AWS, and all of them on Azure.
func (a *autoscaler) discoverySelectors(cloud string) (selectors []selector, err error) {
	prefix, form := "asg:tag=", "asg:tag=KEY,KEY=VALUE"
	if cloud == "azure" {
		prefix, form = "label:", "label:KEY=VALUE,min=0,max=10"
	}
	for _, value := range a.takeAll("node-group-auto-discovery") {
		list, known := strings.CutPrefix(value, prefix)
		if cloud == "aws" || len(selectors) == 0 {
			selectors = append(selectors, selector{tags: map[string]string{}, minSize: -1, maxSize: -1})
		}
		s, tags := &selectors[len(selectors)-1], 0
		for tag := range strings.SplitSeq(list, ",") {
			key, want, _ := strings.Cut(tag, "=")
			size, err := strconv.ParseUint(want, 10, 16)
			switch isSize := cloud == "azure" && (key == "min" || key == "max"); {
			case !known || (key == "" && want != "") || (isSize && err != nil):
				return nil, a.document.Errorf(containersPath, "--node-group-auto-discovery=%s: write %s", value, form)
			case isSize && key == "min":
				s.minSize = max(s.minSize, int32(size))
			case isSize && (s.maxSize < 0 || int32(size) < s.maxSize):
				s.maxSize = int32(size)
			case !isSize && key != "":
				s.tags[key], tags = want, tags+1
			}
		}
		if tags == 0 {
			return nil, a.document.Errorf(containersPath, "--node-group-auto-discovery=%s names no tag; write %s", value, form)
		}
	}
	for i := range selectors {
		a.fillSizes(&selectors[i], cloud)
	}
	return selectors, nil
}

func (a *autoscaler) fillSizes(s *selector, cloud string) {
	if cloud == "azure" {
		if s.minSize > 0 || s.maxSize >= 0 {
			a.warn(a.document, containersPath, "min and max in --node-group-auto-discovery become bounds on every set; a set's own min and max tags count only within them")
		}
		// Cluster Autoscaler ignores a scale set if neither the flag nor a tag gives a size.
		for tag, size := range map[string]int32{"min": s.minSize, "max": s.maxSize} {
			if size < 0 {
				s.tags[tag] = ""
			}
		}
	}
	if s.minSize = max(s.minSize, 0); s.maxSize < 0 {
		s.maxSize = anySize
	}
}
