package podtide.policies.echo

defaults contains {"metadata": {"annotations": {"input": json.marshal(input)}}}
