# METADATA
# title: Batch nodes
# description: Lets the pods of batch namespaces onto the nodes that are tainted for them.
package podtide.policies.batch

defaults contains {"spec": {"tolerations": [{"key": data.settings.batch.taint, "operator": "Exists"}]}} if {
	input.object.kind == "Pod"
	input.namespace.labels.tier == "batch"
}
