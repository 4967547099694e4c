# METADATA
# title: Annotation syntax
# description: Accepts only what podtide-wait can parse, so that a typo is caught before any pod is stuck on it.
package podtide.lib.syntax

host := `(?:[a-z0-9_](?:[a-z0-9_.-]*[a-z0-9.])?|\[[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*\])`

port := `([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])`

user := `(([\w.~!$&'()*+;=:-]|%[0-9a-f]{2})*@)?`

path := `([/?#]([^%[:cntrl:]]|%[0-9a-f]{2})*)?`

patterns := {
	"http": web,
	"https": web,
	"tcp": concat("", [`(?i)^tcp://`, host, ":", port, "/?$"]),
	"dns": `(?i)^dns://[a-z0-9_]([a-z0-9_.-]*[a-z0-9.])?/?$`,
}

web := concat("", [`(?i)^https?://`, user, host, "(:", port, ")?", path, "$"])

is_target(text) if {
	is_url(text)
	not has_bad_address(text)
}

has_bad_address(text) if {
	contains(text, "[")
	some match in regex.find_all_string_submatch_n(`^[^/]*//(?:[^/?#]*@)?\[([^\]]*)\]`, text, 1)
	not net.cidr_is_valid(concat("", [match[1], "/128"]))
}

is_url(text) if regex.match(patterns[lower(split(text, ":")[0])], text)

# Rego also reads days and weeks, which a Go duration lacks.
is_duration(text) if {
	regex.match(`^(0|(\d+(\.\d+)?(ms|s|m|h))+)$`, text)
	time.parse_duration_ns(text) >= 0
}
