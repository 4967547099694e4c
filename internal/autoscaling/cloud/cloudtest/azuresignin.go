package cloudtest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"
)

// onlyTo keeps a credential from asking any address but the server's.
type onlyTo struct{ server *httptest.Server }

func (o onlyTo) Do(r *http.Request) (*http.Response, error) {
	if r.URL.Host != o.server.Listener.Addr().String() {
		return nil, fmt.Errorf("%s is not the test's server", r.URL.Host)
	}
	return o.server.Client().Do(r)
}

// ServeManagedIdentity makes the server the process's source of managed identities. The test cannot be parallel.
func (a *Azure) ServeManagedIdentity() {
	a.t.Setenv("IDENTITY_ENDPOINT", a.server.URL+"/tenant/managed")
	a.t.Setenv("IDENTITY_HEADER", "test")
}

// signIn gives out tokens that say how they were got.
func (a *Azure) signIn(w http.ResponseWriter, r *http.Request) {
	grant := func(how string) {
		_, _ = fmt.Fprintf(w, `{"access_token":"%s:%s","token_type":"Bearer","expires_in":3600,"expires_on":"%d"}`, how, cmp.Or(r.FormValue("client_id"), "system"), time.Now().Add(time.Hour).Unix())
	}
	switch {
	case r.URL.Path == "/tenant/managed":
		grant("managed")
	case r.Method == http.MethodGet:
		_, _ = fmt.Fprintf(w, `{"issuer":"%[1]s/v2.0","authorization_endpoint":"%[1]s/oauth2/v2.0/authorize","token_endpoint":"%[1]s/oauth2/v2.0/token"}`, a.server.URL+"/tenant")
	case r.FormValue("client_secret") == "secret":
		grant("secret")
	case r.FormValue("client_assertion") == "federated":
		grant("workload")
	default:
		http.Error(w, `{"error":"invalid_client","error_description":"the secret has expired"}`, http.StatusUnauthorized)
	}
}
