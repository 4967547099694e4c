package wait

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const probeTimeout = 10 * time.Second

// prober tries a target once, on a new connection and through no proxy, as a kubelet's probe does.
type prober struct {
	dialer *net.Dialer
	client *http.Client
}

func newProber(s settings) prober {
	dialer := &net.Dialer{Resolver: net.DefaultResolver}
	if s.dnsServer != "" {
		dialer.Resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, s.dnsServer)
		}}
	}
	return prober{dialer, &http.Client{Transport: &http.Transport{
		DialContext:       dialer.DialContext,
		DisableKeepAlives: true,
		ForceAttemptHTTP2: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: s.skipTLSVerify},
	}}}
}

// probe returns why the target is not up, or nil.
func (p prober) probe(ctx context.Context, t target) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var err error
	switch t.url.Scheme {
	case "tcp":
		err = p.connect(ctx, t.url.Host)
	case "dns":
		_, err = p.dialer.Resolver.LookupHost(ctx, t.url.Hostname())
	default:
		err = p.get(ctx, t.url)
	}
	return reason(err)
}

func (p prober) connect(ctx context.Context, address string) error {
	connection, err := p.dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		_ = connection.Close() // The connection was accepted, so the target is up.
	}
	return err
}

func (p prober) get(ctx context.Context, address *url.URL) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "podtide-wait")
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d, not 200", response.StatusCode)
	}
	return nil
}

// reason strips from an error the URL, which may hold credentials, and the local port, which differs on each attempt.
func reason(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("look up %s: %s", dns.Name, strings.TrimSpace(dns.Err[strings.LastIndex(dns.Err, ":")+1:]))
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("no answer in %s", probeTimeout)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		// Quoted text is a URL too, such as the Location of a broken redirect.
		message, _, _ := strings.Cut(request.Err.Error(), ` "`)
		return errors.New(message)
	}
	return err
}
