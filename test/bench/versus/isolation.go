package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/podtide/podtide/internal/sandbox/host"
)

// hostNetworkVariable tells the second execution which network namespace the first one had.
const hostNetworkVariable = "PODTIDE_BENCH_HOST_NETWORK"

const ownNetwork = "/proc/self/ns/net"

// runIsolated runs this program again in a new network namespace. A new user namespace lets it do that without root.
func runIsolated(ctx context.Context) error {
	network, err := os.Readlink(ownNetwork)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), hostNetworkVariable+"="+network, "AWS_EC2_METADATA_DISABLED=true")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// An interrupted benchmark still prints the runs that it finished.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	defer host.TieToParent(cmd)()
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("make a user and a network namespace, which Karpenter needs because it listens on every interface: %w", err)
	}
	return cmd.Wait()
}

// checkIsolation returns nil if this process has left the host's network namespace, and has no interface up but loopback.
func checkIsolation() error {
	network, err := os.Readlink(ownNetwork)
	if err != nil {
		return err
	}
	if hosts := os.Getenv(hostNetworkVariable); hosts == "" || hosts == network {
		return errors.New("the benchmark has no network namespace of its own")
	}
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the benchmark's network namespace has the interface %s, and must have only loopback; unset $%s", i.Name, hostNetworkVariable)
		}
	}
	return err
}

// raiseLoopback brings up the loopback interface, which starts down in a new namespace.
func raiseLoopback() error {
	if err := checkIsolation(); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
