package sandbox

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/podtide/podtide/internal/sandbox/host"
)

const loopback = "127.0.0.1"

// Each process has a port under its own name. These are the others.
const (
	etcdPeerPort  = "etcd peers"
	admissionPort = "admission"
	extenderPort  = "extender"
)

// ports are held for a sandbox's whole life, so that a stopped process finds its port still free.
type ports struct {
	numbers      map[string]string
	reservations []io.Closer
}

func (p *ports) reserve() error {
	p.numbers = map[string]string{}
	for _, name := range append([]string{etcdPeerPort, admissionPort, extenderPort}, processNames...) {
		number, reservation, err := host.ReservePort()
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		p.numbers[name] = strconv.Itoa(number)
		p.reservations = append(p.reservations, reservation)
	}
	return nil
}

func (p *ports) release() {
	for _, reservation := range p.reservations {
		_ = reservation.Close() // Nothing was written to it.
	}
}

func (p *ports) address(name string) string { return net.JoinHostPort(loopback, p.numbers[name]) }

func (p *ports) url(scheme, name string) string { return scheme + "://" + p.address(name) }

// portWasTaken looks in the log lines that a failed start includes. A reservation does not stop
// another program that asks for the port by number.
func portWasTaken(err error) bool { return strings.Contains(err.Error(), "address already in use") }
