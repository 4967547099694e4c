package mutation

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (p *problems) checkAffinity(spec map[string]any) {
	nodeTerms := slices.Concat(list(spec, "affinity", "nodeAffinity", required, "nodeSelectorTerms"), p.weighted(spec, "nodeAffinity", "preference"))
	for _, term := range nodeTerms {
		p.checkRequirements("node affinity", list(term, "matchExpressions"), "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
	}
	for _, kind := range []string{"podAffinity", "podAntiAffinity"} {
		for _, term := range slices.Concat(list(spec, "affinity", kind, required), p.weighted(spec, kind, "podAffinityTerm")) {
			p.checkTopology(term)
		}
	}
	for _, constraint := range list(spec, "topologySpreadConstraints") {
		p.checkTopology(constraint)
		p.oneOf("whenUnsatisfiable", stringAt(constraint, "whenUnsatisfiable"), "DoNotSchedule", "ScheduleAnyway")
		if skew, _ := strconv.Atoi(stringAt(constraint, "maxSkew")); skew < 1 {
			p.add("the spread over %s needs a maxSkew above zero", stringAt(constraint, "topologyKey"))
		}
		if lookup(constraint, "minDomains") != nil && stringAt(constraint, "whenUnsatisfiable") != "DoNotSchedule" {
			p.add("the spread over %s has minDomains, which needs DoNotSchedule", stringAt(constraint, "topologyKey"))
		}
	}
}

// weighted checks the weights of one kind of preference, and returns the terms inside.
func (p *problems) weighted(spec map[string]any, kind, inside string) []any {
	var terms []any
	for _, preference := range list(spec, "affinity", kind, preferred) {
		if weight, _ := strconv.Atoi(stringAt(preference, "weight")); weight < 1 || weight > 100 {
			p.add("a preference in %s needs a weight from 1 to 100", kind)
		}
		terms = append(terms, lookup(preference, inside))
	}
	return terms
}

func (p *problems) checkTopology(term any) {
	key := stringAt(term, "topologyKey")
	p.addAll("topologyKey", key, validation.IsQualifiedName(key))
	p.checkLabels("selector label", fields(term, "labelSelector", "matchLabels"))
	p.checkRequirements("selector", list(term, "labelSelector", "matchExpressions"), "In", "NotIn", "Exists", "DoesNotExist")
	if len(list(term, "matchLabelKeys")) > 0 && lookup(term, "labelSelector") == nil {
		p.add("matchLabelKeys for %s needs a labelSelector", key)
	}
}

func (p *problems) checkRequirements(what string, requirements []any, operators ...string) {
	for _, requirement := range requirements {
		key, operator := stringAt(requirement, "key"), stringAt(requirement, "operator")
		p.addAll(what+" key", key, validation.IsQualifiedName(key))
		p.oneOf(what+" operator", operator, operators...)
		if valueless := operator == "Exists" || operator == "DoesNotExist"; valueless != (len(list(requirement, "values")) == 0) {
			p.add("the %s for %s has the wrong number of values for %s", what, key, operator)
		}
	}
}
