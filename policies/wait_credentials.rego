# Hides credentials in messages. A denial ends up in Events and logs, and a target may be a connection string.
package podtide.policies.wait

scheme_pattern := `(?i)^(jdbc:)?[a-z][a-z0-9+.-]*://`

shown(i) := sprintf("entry %d", [i + 1]) if {
	may_split_a_password
} else := sprintf("%q", [without_credentials(targets[i])])

# A comma or a space in a password splits it into entries that don't look like credentials.
may_split_a_password if {
	regex.match(`[@=]`, input.object.metadata.annotations["podtide.io/wait-for"])
	some target in targets
	not regex.match(scheme_pattern, target)
}

# Where an @ follows a separator, either of them may be part of a password.
without_credentials(text) := concat("", [scheme(text), "xxxxx"]) if {
	regex.match(`[?#;=].*@`, text)
} else := concat("", [scheme(text), rest]) if {
	without_user := regex.replace(trim_prefix(text, scheme(text)), `^.*@`, "xxxxx@")
	rest := regex.replace(without_user, `([?#;=]).+`, "${1}xxxxx")
}

scheme(text) := concat("", regex.find_n(scheme_pattern, text, 1))
