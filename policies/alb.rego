# METADATA
# title: Shared load balancer
# description: Puts a namespace's Ingresses on the load balancer that its podtide.io/alb-group label names, behind HTTPS.
package podtide.policies.alb

defaults contains {"metadata": {"annotations": {
	"alb.ingress.kubernetes.io/listen-ports": `[{"HTTP": 80}, {"HTTPS": 443}]`,
	"alb.ingress.kubernetes.io/ssl-redirect": "443",
}}} if {
	input.object.kind == "Ingress"
	joins
}

overrides contains {"metadata": {"annotations": {"alb.ingress.kubernetes.io/group.name": group}}} if {
	input.object.kind == "Ingress"
	joins
}

# podtide.io/alb-certificate marks the certificate as Podtide's, so it is updated with the settings. A user's own is kept.
overrides contains {"metadata": {"annotations": {
	"alb.ingress.kubernetes.io/certificate-arn": certificate,
	"podtide.io/alb-certificate": certificate,
}}} if {
	input.object.kind == "Ingress"
	joins
	annotation("alb.ingress.kubernetes.io/certificate-arn") in {"", annotation("podtide.io/alb-certificate")}
	certificate := data.settings.alb.groups[group].certificateArn
}

warn contains sprintf("this Ingress names the group %s and its namespace names %s, so %s", [named, group, outcome]) if {
	input.object.kind == "Ingress"
	is_alb
	not named in {"", group}
}

group := input.namespace.labels["podtide.io/alb-group"] if input.namespace.labels["podtide.io/alb-group"] != ""

named := annotation("alb.ingress.kubernetes.io/group.name")

default outcome := "it is left as it is"

outcome := "it joins the namespace's" if joins

joins if {
	is_alb
	named in {"", group}
}

joins if {
	is_alb
	data.settings.alb.required == true
}

is_alb if {
	group != ""
	class := object.get(input.object, ["spec", "ingressClassName"], annotation("kubernetes.io/ingress.class"))
	class in data.settings.alb.ingressClasses
}

annotation(key) := object.get(input.object, ["metadata", "annotations", key], "")
