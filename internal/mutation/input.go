package mutation

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

// inputFor builds Rego's `input`. These keys are public API, and none of them is ever null or left out.
func inputFor(target target, namespace facts.Namespace, user authenticationv1.UserInfo, known facts.Facts) policy.Input {
	operation, oldObject := "CREATE", map[string]any{}
	if target.stored != nil {
		operation, oldObject = "UPDATE", target.stored
	}
	extra := make(map[string]any, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = listOf(values)
	}
	volumes := make([]any, len(known.Volumes))
	for i, volume := range known.Volumes {
		volumes[i] = map[string]any{
			"claim":            volume.Claim,
			"persistentVolume": volume.PersistentVolume,
			"storageClass":     volume.StorageClass,
			"zones":            listOf(volume.Zones),
		}
	}
	globalEnv := make([]any, len(known.GlobalEnv))
	for i, global := range known.GlobalEnv {
		globalEnv[i] = map[string]any{"name": global.Name, "mirror": global.Mirror, "nameTaken": global.NameTaken, "unusable": global.Unusable}
	}
	limitRanges := make([]any, len(known.LimitRanges))
	for i, item := range known.LimitRanges {
		limitRanges[i] = map[string]any{
			"type": string(item.Type), "min": amountsOf(item.Min), "max": amountsOf(item.Max),
			"default": amountsOf(item.Default), "defaultRequest": amountsOf(item.DefaultRequest),
			"maxLimitRequestRatio": amountsOf(item.MaxLimitRequestRatio),
		}
	}
	deviceClasses := make([]any, len(known.DeviceClasses))
	for i, class := range known.DeviceClasses {
		deviceClasses[i] = map[string]any{"name": class.Name, "extendedResourceName": class.ExtendedResourceName, "drivers": listOf(class.Drivers)}
	}
	class := known.RuntimeClass
	return policy.NewInput(map[string]any{
		"object":    target.seen,
		"oldObject": oldObject,
		"namespace": map[string]any{
			"name":        namespace.Name,
			"labels":      objectOf(namespace.Labels),
			"annotations": objectOf(namespace.Annotations),
		},
		"request": map[string]any{
			"operation":   operation,
			"subResource": target.kind.Subresource,
			"userInfo":    map[string]any{"username": user.Username, "uid": user.UID, "groups": listOf(user.Groups), "extra": extra},
		},
		"facts": map[string]any{
			"volumes":   volumes,
			"globalEnv": globalEnv,
			"scheduler": map[string]any{"alive": known.Scheduler.Alive, "lease": known.Scheduler.Lease},

			"limitRanges":        limitRanges,
			"runtimeClass":       map[string]any{"name": class.Name, "handler": class.Handler, "nodeSelector": objectOf(class.NodeSelector)},
			"nodeWithoutZone":    known.NodeWithoutZone,
			"toleratedResources": listOf(known.ToleratedResources),
			"deviceClasses":      deviceClasses,
		},
	})
}

// tolerationsForSpread returns the pod's tolerations if a DoNotSchedule spread constraint counts only the nodes that they allow.
func tolerationsForSpread(pod map[string]any) (tolerations []corev1.Toleration, honored bool) {
	if !slices.ContainsFunc(list(pod, "spec", "topologySpreadConstraints"), func(constraint any) bool {
		return stringAt(constraint, "nodeTaintsPolicy") == string(corev1.NodeInclusionPolicyHonor) && stringAt(constraint, "whenUnsatisfiable") == string(corev1.DoNotSchedule)
	}) {
		return nil, false
	}
	for _, t := range list(pod, "spec", "tolerations") {
		tolerations = append(tolerations, corev1.Toleration{
			Key: stringAt(t, "key"), Operator: corev1.TolerationOperator(stringAt(t, "operator")), Value: stringAt(t, "value"), Effect: corev1.TaintEffect(stringAt(t, "effect")),
		})
	}
	return tolerations, true
}

// namesIn returns the name at a path in each entry that sets it.
func namesIn(entries []any, path ...string) (names []string) {
	for _, entry := range entries {
		if name := stringAt(entry, path...); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func listOf(values []string) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}

func amountsOf(resources corev1.ResourceList) map[string]any {
	amounts := make(map[string]any, len(resources))
	for name, amount := range resources {
		amounts[string(name)] = amount.String()
	}
	return amounts
}

func objectOf(values map[string]string) map[string]any {
	object := make(map[string]any, len(values))
	for key, value := range values {
		object[key] = value
	}
	return object
}
