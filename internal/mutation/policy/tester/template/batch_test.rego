package podtide.policies.batch_test

import data.podtide.policies.batch

pod_in(tier) := {"object": {"kind": "Pod"}, "namespace": {"labels": {"tier": tier}}}

test_a_batch_pod_tolerates_the_taint if {
	some fragment in batch.defaults with input as pod_in("batch")
	fragment.spec.tolerations[0].key == "batch"
}

test_other_pods_are_left_alone if {
	count(batch.defaults) == 0 with input as pod_in("web")
}
