// Package wait blocks until HTTP, TCP and DNS targets are up. It runs as an init container in users' pods,
// so it imports only the standard library, and never logs a target's credentials.
package wait

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

const (
	exitReady    = 0
	exitTimedOut = 1
	exitBadUsage = 2
	// exitSignalled plus the signal's number is the shell's convention.
	exitSignalled = 128
)

const usage = `Usage: podtide-wait [flags] [--] TARGET...

Waits until every target has been up once:
  http://web/healthz, https://…   a GET ends in status 200, after any redirects
  tcp://db:5432                   a connection is accepted
  dns://cache                     the name has an address

Flags:
  --timeout=DURATION              give up after this long, such as 5m (default: never)
  --dns-server=IP:PORT            ask this server instead of those in /etc/resolv.conf
  --insecure-skip-tls-verify      accept any certificate; $SSL_CERT_FILE names a CA to trust instead

Exit status: 0 all are up, 1 timed out, 2 bad usage, 130 or 143 interrupted.
`

type settings struct {
	timeout       time.Duration
	dnsServer     string
	skipTLSVerify bool
	targets       []target
}

// Main runs podtide-wait and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) int {
	settings, err := parseArguments(args)
	if errors.Is(err, flag.ErrHelp) {
		_, _ = io.WriteString(stdout, usage)
		return exitReady
	}
	if err != nil {
		_, _ = fmt.Fprintf(stderr, "podtide-wait: %v; see 'podtide-wait --help'\n", err)
		return exitBadUsage
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	// PID 1 in a container has no default signal handlers.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() { cancel(interruption{(<-signals).(syscall.Signal)}) }()
	if settings.timeout > 0 {
		time.AfterFunc(settings.timeout, func() { cancel(fmt.Errorf("timed out after %s", settings.timeout)) })
	}

	if waitForAll(ctx, settings.targets, newProber(settings).probe, log.New(stderr, "", log.LstdFlags|log.LUTC)) {
		return exitReady
	}
	if cause, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return exitSignalled + int(cause.signal)
	}
	return exitTimedOut
}

type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return "was stopped by a signal (" + i.signal.String() + ")" }

func parseArguments(args []string) (settings, error) {
	var s settings
	flags := flag.NewFlagSet("podtide-wait", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	timeout := flags.String("timeout", "0", "")
	flags.StringVar(&s.dnsServer, "dns-server", "", "")
	flags.BoolVar(&s.skipTLSVerify, "insecure-skip-tls-verify", false, "")
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return settings{}, err
	}
	if err != nil {
		// The message quotes the argument, which may be a target.
		words := strings.Split(err.Error(), " ")
		for i, word := range words {
			words[i] = withoutCredentials(word)
		}
		return settings{}, errors.New(strings.Join(words, " "))
	}
	// A flag that lacks its value consumes the first target, so these messages hide credentials too.
	if s.timeout, err = time.ParseDuration(*timeout); err != nil || s.timeout < 0 {
		return settings{}, fmt.Errorf("--timeout %q is not a duration; write 90s or 5m", withoutCredentials(*timeout))
	}
	if _, err := netip.ParseAddrPort(s.dnsServer); s.dnsServer != "" && err != nil {
		return settings{}, fmt.Errorf("--dns-server %q is not an address and a port; write 10.96.0.10:53", withoutCredentials(s.dnsServer))
	}
	if flags.NArg() == 0 {
		return settings{}, errors.New("there is no target to wait for")
	}
	for _, text := range flags.Args() {
		target, err := parseTarget(text)
		if err != nil {
			return settings{}, err
		}
		s.targets = append(s.targets, target)
	}
	return s, nil
}
