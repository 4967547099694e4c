package wait

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// target is an http, https, tcp or dns URL that has what its scheme needs.
type target struct{ url *url.URL }

func parseTarget(text string) (target, error) {
	address, err := url.Parse(text)
	var problem string
	switch {
	case strings.HasPrefix(text, "-"):
		problem = "flags go before the targets"
	case err != nil:
		// The parser's own message may quote part of a password.
		problem = "it is not a URL; write http://web/healthz, tcp://db:5432 or dns://cache, and percent-encode any password"
	default:
		problem = validateTarget(address)
	}
	if problem != "" {
		return target{}, fmt.Errorf("target %q: %s", withoutCredentials(text), problem)
	}
	return target{address}, nil
}

func validateTarget(address *url.URL) string {
	hostOnly := address.User == nil && (address.Path == "" || address.Path == "/") && address.RawQuery == ""
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	hasHost, hasPort, portValid := address.Hostname() != "", address.Port() != "", err == nil && port > 0
	switch address.Scheme {
	case "http", "https":
		if !hasHost || hasPort && !portValid {
			return "it needs a host, and any port must be 1 to 65535; write " + address.Scheme + "://web:8080/healthz"
		}
	case "tcp":
		if !hasHost || !portValid || !hostOnly {
			return "it takes just a host and a port from 1 to 65535; write tcp://db:5432"
		}
	case "dns":
		if !hasHost || hasPort || !hostOnly {
			return "it takes just a name; write dns://cache"
		}
	default:
		return "it must begin with http://, https://, tcp:// or dns://"
	}
	return ""
}

// String hides the user name too, which is sometimes a token. What parsed as host:port may really be
// the start of user:password, if the password has a bare /, ? or #.
func (t target) String() string {
	if t.url.User != nil || strings.Contains(t.url.Host, ":") {
		return withoutCredentials(t.url.String())
	}
	return withoutParameters(t.url.String())
}
