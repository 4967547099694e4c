package wait

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestTargets(t *testing.T) {
	tests := map[string]struct{ text, want string }{
		"a query may hold a token":        {"http://web/health?a=1&token=secret", "http://web/health?xxxxx"},
		"a scheme may be in capitals":     {"HTTPS://web", "https://web"},
		"an IPv6 address is in brackets":  {"tcp://[::1]:5432", "tcp://[::1]:5432"},
		"a name may end with a dot":       {"dns://cache.shop.svc.", "dns://cache.shop.svc."},
		"a password is hidden":            {"https://ann:secret@web/", "https://xxxxx@web/"},
		"a token as user name is hidden":  {"https://secret@web/", "https://xxxxx@web/"},
		"an @ in a path is no credential": {"http://web/users/@me", "http://web/users/@me"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got, err := parseTarget(test.text)
			must(t, err)
			if got.String() != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestBadArgumentsAreRefusedWithTheFix(t *testing.T) {
	tests := map[string]struct{ args, want string }{
		"no target":                 {"--timeout=5s --", "there is no target"},
		"no scheme":                 {"db:5432", `target "db:5432": it must begin with http://`},
		"another scheme":            {"postgres://ann:secret@db/shop", `target "postgres://xxxxx@db/shop": it must begin with`},
		"a password as a parameter": {"postgres://db/shop?password=secret", `target "postgres://db/shop?xxxxx": it must begin with`},
		"a target taken for a flag": {"-ann:secret@db", "not defined: xxxxx@db"},
		"a target as a switch":      {"--insecure-skip-tls-verify=http://ann:secret@web", "xxxxx"},
		"no host":                   {"http:///healthz", "write http://web:8080/healthz"},
		"a port out of range":       {"https://web:70000", "1 to 65535"},
		"TCP without a port":        {"tcp://db", "write tcp://db:5432"},
		"TCP to port 0":             {"tcp://db:0", "write tcp://db:5432"},
		"TCP with a path":           {"tcp://db:5432/shop", "write tcp://db:5432"},
		"DNS with a port":           {"dns://cache:53", "write dns://cache"},
		"a slash in a password":     {"http://ann:sec/ret@web", `target "http://xxxxx@web": it is not a URL`},
		"a flag after a target":     {"dns://cache --timeout=5s", "flags go before the targets"},
		"a timeout without a unit":  {"--timeout=30 dns://cache", `--timeout "30" is not a duration; write 90s or 5m`},
		"a negative timeout":        {"--timeout=-1s dns://cache", "is not a duration"},
		"a timeout without a value": {"--timeout http://ann:secret@web", `--timeout "http://xxxxx@web" is not`},
		"a DNS server by name":      {"--dns-server=dns dns://cache", "is not an address and a port"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if _, err := parseArguments(strings.Fields(test.args)); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got error %v, want one with %q", err, test.want)
			}
		})
	}
}

func TestNoPasswordIsShownWhateverItsCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[a1:/@?#%\[\] ]{0,4}`)
		scheme := rapid.SampledFrom([]string{"http://", "https://", "tcp://", "dns://", "redis://", ""}).Draw(t, "scheme")
		text := scheme + "ann:" + noise.Draw(t, "before") + "SECRET" + noise.Draw(t, "after") + "@web:80"

		target, err := parseTarget(text)
		if err == nil && strings.Contains(target.String(), "SECRET") || err != nil && strings.Contains(err.Error(), "SECRET") {
			t.Fatalf("%q is shown as %v, %v", text, target.url, err)
		}
	})
}

func TestABrokenRedirectIsReportedWithoutItsCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "http://ann:secret@web/%zz")
		w.WriteHeader(http.StatusFound)
	}))
	defer server.Close()
	target, err := parseTarget(server.URL)
	must(t, err)
	if err := newProber(settings{}).probe(t.Context(), target); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzTargets(f *testing.F) {
	for _, text := range []string{"https://ann:secret@web:8443/healthz?a=1", "tcp://[::1]:5432", "dns://cache.shop.svc.", "db:5432"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := parseTarget(text)
		if err != nil {
			if strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("the refusal of %q would reach the log as %q", text, err)
			}
			return
		}
		if strings.ContainsFunc(target.String(), unicode.IsControl) {
			t.Fatalf("%q would reach the log as %q", text, target.String())
		}
		if again, err := parseTarget(target.url.String()); err != nil || again.url.Host != target.url.Host || again.url.Scheme != target.url.Scheme {
			t.Fatalf("%q is asked for as %q, which reads as %v, %v", text, target.url, again.url, err)
		}
	})
}
