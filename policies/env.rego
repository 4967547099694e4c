# METADATA
# title: Global environment
# description: Gives containers the variables of the global ConfigMaps. A container's own variables win.
package podtide.policies.env

defaults contains {"spec": {list: [{"name": container.name, "envFrom": sources}]}} if {
	input.object.kind == "Pod"
	count(sources) > 0
	some list in ["containers", "initContainers"]
	some container in input.object.spec[list]
	not excluded(container.name)
}

warn contains message if {
	input.object.kind == "Pod"
	some global in input.facts.globalEnv
	global.nameTaken
	message := sprintf(
		"global variables %s are left out, because ConfigMap %s in this namespace is not Podtide's; rename it",
		[global.name, global.mirror],
	)
}

warn contains message if {
	input.object.kind == "Pod"
	some global in input.facts.globalEnv
	is_unusable(global)
	message := sprintf(
		"global variables %s are left out, because no container could start with %s: it is over 128 KiB or holds a NUL; remove it",
		[global.name, global.unusable],
	)
}

# A source is optional, so that a pod never fails to start because a mirror is missing.
sources := [{"configMapRef": {"name": global.mirror, "optional": true}} |
	some global in input.facts.globalEnv
	not global.nameTaken
	not is_unusable(global)
]

is_unusable(global) if global.unusable != ""

excluded(name) if name in data.settings.env.excludeContainers
