package importer

import (
	"strconv"
	"strings"
)

// search is a pattern for groups.
type search struct {
	tags        map[string]string
	least, most int32
}

// anySize lets each group that is found keep its own maximum.
const anySize = 1000

// searches reads --node-group-auto-discovery. A group must meet any one of those flags on AWS, and all of them on Azure.
func (a *autoscaler) searches(cloud string) (searches []search, err error) {
	prefix, form := "asg:tag=", "asg:tag=KEY,KEY=VALUE"
	if cloud == "azure" {
		prefix, form = "label:", "label:KEY=VALUE,min=0,max=10"
	}
	for _, value := range a.takeAll("node-group-auto-discovery") {
		list, known := strings.CutPrefix(value, prefix)
		if cloud == "aws" || len(searches) == 0 {
			searches = append(searches, search{tags: map[string]string{}, least: -1, most: -1})
		}
		s, tags := &searches[len(searches)-1], 0
		for tag := range strings.SplitSeq(list, ",") {
			key, want, _ := strings.Cut(tag, "=")
			size, err := strconv.ParseUint(want, 10, 16)
			switch isSize := cloud == "azure" && (key == "min" || key == "max"); {
			case !known || (key == "" && want != "") || (isSize && err != nil):
				return nil, a.document.Errorf(containersPath, "--node-group-auto-discovery=%s: write %s", value, form)
			case isSize && key == "min":
				s.least = max(s.least, int32(size))
			case isSize && (s.most < 0 || int32(size) < s.most):
				s.most = int32(size)
			case !isSize && key != "":
				s.tags[key], tags = want, tags+1
			}
		}
		if tags == 0 {
			return nil, a.document.Errorf(containersPath, "--node-group-auto-discovery=%s names no tag; write %s", value, form)
		}
	}
	for i := range searches {
		a.fillSizes(&searches[i], cloud)
	}
	return searches, nil
}

func (a *autoscaler) fillSizes(s *search, cloud string) {
	if cloud == "azure" {
		if s.least > 0 || s.most >= 0 {
			a.warn(a.document, containersPath, "min and max in --node-group-auto-discovery become bounds on every set; a set's own min and max tags count only within them")
		}
		// Cluster Autoscaler leaves a set alone if neither the flag nor a tag gives a size.
		for tag, size := range map[string]int32{"min": s.least, "max": s.most} {
			if size < 0 {
				s.tags[tag] = ""
			}
		}
	}
	if s.least = max(s.least, 0); s.most < 0 {
		s.most = anySize
	}
}
