package wait

import "strings"

const (
	redacted = "xxxxx"
	// separators begin the parameters of a URL or a connection string, which may hold a token.
	separators = "?#;="
)

// withoutCredentials hides everything that could be credentials, in text that need not parse.
func withoutCredentials(text string) string {
	prefix := ""
	if scheme, rest, found := strings.Cut(text, "://"); found && !strings.ContainsAny(scheme, ":@"+separators) {
		prefix, text = scheme+"://", rest
	}
	switch at := strings.LastIndex(text, "@"); {
	case at < 0:
	case strings.ContainsAny(text[:at], separators):
		return prefix + redacted // Either the @ or the separator may be part of a password.
	default:
		text = redacted + text[at:]
	}
	return prefix + withoutParameters(text)
}

func withoutParameters(text string) string {
	if i := strings.IndexAny(text, separators); i >= 0 && i < len(text)-1 {
		return text[:i+1] + redacted
	}
	return text
}
