//go:build linux

package wait

import (
	"bufio"
	"context"
	"debug/buildinfo"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/podtide/podtide/internal/sandbox/host"
)

const mainPackage = "github.com/podtide/podtide/cmd/podtide-wait"

var binary string

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "podtide-wait-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "podtide-wait")
	if output, err := exec.Command("go", "build", "-o", binary, mainPackage).CombinedOutput(); err != nil {
		return fmt.Errorf("build podtide-wait: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// waiter is a running podtide-wait.
type waiter struct {
	t      *testing.T
	cmd    *exec.Cmd
	output *bufio.Scanner
	log    string
}

func start(t *testing.T, args ...string) *waiter {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	return &waiter{t: t, cmd: cmd, output: bufio.NewScanner(stderr)}
}

func (w *waiter) readLine() bool {
	more := w.output.Scan()
	w.log += w.output.Text() + "\n"
	return more
}

func (w *waiter) logs(text string) *waiter {
	w.t.Helper()
	for !strings.Contains(w.log, text) {
		if !w.readLine() {
			w.t.Fatalf("the log ended without %q:\n%s", text, w.log)
		}
	}
	return w
}

func (w *waiter) exits(status int) *waiter {
	w.t.Helper()
	for more := true; more; {
		more = w.readLine()
	}
	if err := w.cmd.Wait(); w.cmd.ProcessState.ExitCode() != status {
		w.t.Fatalf("it ended with %v, want status %d:\n%s", err, status, w.log)
	}
	return w
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// closedPort returns an address that refuses connections, and is reserved for this test to listen on.
func closedPort(t *testing.T) string {
	port, reservation, err := host.ReservePort()
	must(t, err)
	t.Cleanup(func() { _ = reservation.Close() })
	return fmt.Sprintf("127.0.0.1:%d", port)
}

func TestHTTPIsUpOnlyAt200(t *testing.T) {
	for _, first := range []int32{http.StatusServiceUnavailable, http.StatusNotFound, http.StatusNoContent} {
		var status atomic.Int32
		status.Store(first)
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }).URL

		w := start(t, "--", url).logs(fmt.Sprintf("waiting for %s: status %d, not 200", url, first))
		status.Store(http.StatusOK)
		w.exits(0).logs(url + " is up")
	}
}

func TestTheQueryAndCredentialsReachTheServerButNoCredentialReachesTheLog(t *testing.T) {
	requests := make(chan string, 1)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		requests <- user + " " + password + " " + r.RequestURI
	})
	up, down := server.Listener.Addr().String(), closedPort(t)

	w := start(t, "http://ann:secret@"+up+"/health?a=1&b=$(id)", "http://ann:secret@"+down).logs(" is up").logs("connection refused")
	must(t, w.cmd.Process.Signal(syscall.SIGTERM))
	w.exits(143)

	if got, want := <-requests, "ann secret /health?a=1&b=$(id)"; got != want {
		t.Errorf("the server got %q, want %q", got, want)
	}
	if strings.Contains(w.log, "secret") || strings.Contains(w.log, "ann") {
		t.Errorf("the log shows credentials:\n%s", w.log)
	}
}

func TestRedirectsAreFollowedButNotForEver(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/old": "/new", "/loop": "/loop"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	}).URL
	start(t, url+"/old").exits(0)
	start(t, url+"/loop").logs("stopped after 10 redirects")
}

func TestHTTPSNeedsATrustedCertificateUnlessToldOtherwise(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	start(t, server.URL).logs("certificate signed by unknown authority")
	start(t, "--insecure-skip-tls-verify", server.URL).exits(0)

	ca := filepath.Join(t.TempDir(), "ca.crt")
	must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", ca)
	start(t, server.URL).exits(0)
}

func TestTCPIsUpOnceSomethingListens(t *testing.T) {
	address := closedPort(t)
	w := start(t, "tcp://"+address).logs("waiting for tcp://" + address + ": connect: connection refused")

	listener, err := net.Listen("tcp", address)
	must(t, err)
	defer listener.Close()
	w.exits(0)
}

func TestDNSIsUpOnceTheNameHasAnAddress(t *testing.T) {
	var exists atomic.Bool
	_, port, err := net.SplitHostPort(serve(t, func(http.ResponseWriter, *http.Request) {}).Listener.Addr().String())
	must(t, err)

	w := start(t, "--dns-server="+serveDNS(t, &exists), "dns://cache.test", "http://web.test:"+port).
		logs("waiting for dns://cache.test: look up cache.test: no such host").
		logs("look up web.test: no such host")
	exists.Store(true)
	w.exits(0)
}

// serveDNS gives every name the loopback address while exists is set.
func serveDNS(t *testing.T, exists *atomic.Bool) (address string) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, client, err := socket.ReadFrom(packet)
			var message dnsmessage.Message
			if errors.Join(err, message.Unpack(packet[:n])) != nil {
				return
			}
			message.Response, message.Authoritative = true, true
			if question := message.Questions[0]; !exists.Load() {
				message.RCode = dnsmessage.RCodeNameError
			} else if question.Type == dnsmessage.TypeA {
				message.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
					Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
				}}
			}
			if reply, err := message.Pack(); err == nil {
				_, _ = socket.WriteTo(reply, client)
			}
		}
	}()
	return socket.LocalAddr().String()
}

func TestATimeoutEndsAWaitForAServerThatNeverAnswers(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).URL
	start(t, "--timeout=200ms", "--", url).exits(1).logs("timed out after 200ms while waiting for " + url + ": no answer yet")
}

func TestASignalEndsTheWaitWithAFailure(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGINT: 130} {
		target := "tcp://" + closedPort(t)
		w := start(t, target).logs("waiting for")
		must(t, w.cmd.Process.Signal(signal))
		w.exits(status).logs("while waiting for " + target + ": connect: connection refused")
	}
}

func TestUsage(t *testing.T) {
	start(t, "db:5432").exits(2).logs(`podtide-wait: target "db:5432"`)

	help, err := exec.CommandContext(t.Context(), binary, "--help").Output()
	if err != nil || !strings.HasPrefix(string(help), "Usage: podtide-wait") {
		t.Errorf("--help gave %v and %q", err, help)
	}
}

func TestOnlyTheStandardLibraryIsLinked(t *testing.T) {
	info, err := buildinfo.ReadFile(binary)
	must(t, err)
	for _, module := range info.Deps {
		t.Errorf("podtide-wait links %s", module.Path)
	}
}
