package soak

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
)

// network stands between each replica of the controllers and the API server. It cuts what a fault says,
// and notes every write that a replica sends while the other holds the Lease.
type network struct {
	mutex sync.Mutex
	// holders are by component.
	holders map[string]string
	cuts    map[string][]*cut
	// excusedUntil is when a replica that was frozen has sent what it was in the middle of sending.
	excusedUntil map[string]time.Time
	lateWrites   []string
}

// cut is a fault on one replica's calls. It ends when healed is closed.
type cut struct {
	matches func(*http.Request) bool
	how     cutKind
	healed  chan struct{}
}

type cutKind int

const (
	// dropped calls never arrive, delayed ones arrive once the cut heals, and unanswered ones arrive and get no reply.
	dropped cutKind = iota
	delayed
	unanswered
	// stalled watches deliver their events once the cut heals.
	stalled
)

// connect restarts a replica behind a proxy of its own.
func (s *site) connect(ctx context.Context, replica string) error {
	upstream, err := url.Parse(s.Config().Host)
	if err != nil {
		return err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.Config()))
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, proxy.ErrorLog = link{s.network, replica, transport}, log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(proxy)
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	s.closeProxies = append(s.closeProxies, server.Close)

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: sandbox.Controllers}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if err := s.SubResource("token").Create(ctx, account, token); err != nil {
		return err
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	file, config := filepath.Join(s.dir, replica+".kubeconfig"), clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{replica: {Server: server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{replica: {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{replica: {Cluster: replica, AuthInfo: replica}},
		CurrentContext: replica,
	}
	return errors.Join(clientcmd.WriteToFile(config, file), s.Restart(ctx, replica, "--kubeconfig="+file))
}

func (n *network) cut(replica string, how cutKind, matches func(*http.Request) bool) (heal func()) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	c := &cut{matches, how, make(chan struct{})}
	n.cuts[replica] = append(n.cuts[replica], c)
	return func() {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		n.cuts[replica] = slices.DeleteFunc(n.cuts[replica], func(other *cut) bool { return other == c })
		close(c.healed)
	}
}

// cutOf returns a cut of one of those kinds that the request runs into, or nil.
func (n *network) cutOf(replica string, request *http.Request, kinds ...cutKind) *cut {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if at := slices.IndexFunc(n.cuts[replica], func(c *cut) bool { return slices.Contains(kinds, c.how) && c.matches(request) }); at >= 0 {
		return n.cuts[replica][at]
	}
	return nil
}

func (n *network) holder(component string) string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.holders[component]
}

func (n *network) excuse(replica string, until time.Time) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.excusedUntil[replica] = until
}

func (n *network) takeLateWrites() (writes []string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	writes, n.lateWrites = n.lateWrites, nil
	return writes
}

func (n *network) judge(replica string, request *http.Request) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if holder := n.holders[writer(request)]; holder != "" && holder != replica && time.Now().After(n.excusedUntil[replica]) {
		n.lateWrites = append(n.lateWrites, fmt.Sprintf("%s %s sent %s %s while %s led", time.Now().Format(stamp), replica, request.Method, request.URL.Path, holder))
	}
}

// writer returns the component that sends such a write, or "" for a read, an Event or a call of the election.
func writer(request *http.Request) string {
	switch p := request.URL.Path; {
	case request.Method == http.MethodGet, isLeaseCall(request), strings.Contains(p, "/events"):
		return ""
	case strings.HasPrefix(p, "/apis/apps/"), strings.Contains(p, "/schedules/"):
		return "hours"
	}
	return "nodes"
}

func isLeaseCall(request *http.Request) bool {
	return strings.Contains(request.URL.Path, "/namespaces/"+v1alpha1.DefaultNamespace+"/leases")
}

// link is one replica's way to the API server.
type link struct {
	*network
	replica string
	next    http.RoundTripper
}

var errCut = errors.New("the network is cut")

func (l link) RoundTrip(request *http.Request) (*http.Response, error) {
	l.judge(l.replica, request)
	c := l.cutOf(l.replica, request, dropped, delayed, unanswered)
	switch {
	case c == nil:
		return l.send(request)
	case c.how == delayed:
		// The sender may give up or die, and its write arrives all the same.
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		<-c.healed
		request = request.Clone(context.WithoutCancel(request.Context()))
		request.Body = io.NopCloser(bytes.NewReader(body))
		return l.send(request)
	case c.how == unanswered:
		if response, err := l.send(request); err == nil {
			_ = response.Body.Close()
		}
	}
	select {
	case <-c.healed:
	case <-request.Context().Done():
	}
	return nil, errCut
}

func (l link) send(request *http.Request) (*http.Response, error) {
	component, isElection := strings.CutPrefix(path.Base(request.URL.Path), "podtide-")
	isElection = isElection && isLeaseCall(request) && request.Method == http.MethodPut
	response, err := l.next.RoundTrip(request)
	switch {
	case err != nil:
	case isElection && response.StatusCode == http.StatusOK:
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.holders[component] = l.replica
	case request.URL.Query().Has("watch"):
		response.Body = watchBody{response.Body, l, request}
	}
	return response, err
}

type watchBody struct {
	io.ReadCloser
	link    link
	request *http.Request
}

func (b watchBody) Read(buffer []byte) (int, error) {
	count, err := b.ReadCloser.Read(buffer)
	if c := b.link.cutOf(b.link.replica, b.request, stalled); c != nil {
		<-c.healed
	}
	return count, err
}
