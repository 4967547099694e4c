package cloudtest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"
)

// singleHostTransport stops a credential from contacting any address but the fake server's.
type singleHostTransport struct{ server *httptest.Server }

func (o singleHostTransport) Do(r *http.Request) (*http.Response, error) {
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

// signIn issues tokens whose text names the authentication method and the client.
func (a *Azure) signIn(w http.ResponseWriter, r *http.Request) {
	issueToken := func(how string) {
		_, _ = fmt.Fprintf(w, `{"access_token":"%s:%s","token_type":"Bearer","expires_in":3600,"expires_on":"%d"}`, how, cmp.Or(r.FormValue("client_id"), "system"), time.Now().Add(time.Hour).Unix())
	}
	switch {
	case r.URL.Path == "/tenant/managed":
		issueToken("managed")
	case r.Method == http.MethodGet:
		_, _ = fmt.Fprintf(w, `{"issuer":"%[1]s/v2.0","authorization_endpoint":"%[1]s/oauth2/v2.0/authorize","token_endpoint":"%[1]s/oauth2/v2.0/token"}`, a.server.URL+"/tenant")
	case r.FormValue("client_secret") == "secret":
		issueToken("secret")
	case r.FormValue("client_assertion") == "federated":
		issueToken("workload")
	default:
		http.Error(w, `{"error":"invalid_client","error_description":"the secret has expired"}`, http.StatusUnauthorized)
	}
}
