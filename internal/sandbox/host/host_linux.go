package host

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Check says whether a sandbox can run on this system.
func Check() error { return nil }

// TieToParent makes the kernel kill cmd when this process dies, and stops the terminal's Ctrl-C from reaching cmd.
// The kernel watches the thread that started the child, not the process, so the calling goroutine is
// pinned to its thread: it must itself start cmd and wait for it, and only then call release.
func TieToParent(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}

// TryLock takes an exclusive lock on a file, creating it, or returns ErrLocked.
func TryLock(path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return lock{file}, nil
}

type lock struct{ file *os.File }

// Close unlocks explicitly, since a child between fork and exec still shares the descriptor.
func (l lock) Close() error {
	return errors.Join(syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN), l.file.Close())
}

// ReservePort binds a free loopback port without listening on it. Until the reservation is closed the
// kernel does not assign that port as a free one, but a Go server that asks for it by number can listen on it, even after a restart.
func ReservePort() (port int, reservation io.Closer, err error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	socket := os.NewFile(uintptr(fd), "reserved port")
	bindErr := errors.Join(
		syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
		syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
	)
	address, err := syscall.Getsockname(fd)
	if err := errors.Join(bindErr, err); err != nil {
		return 0, nil, errors.Join(err, socket.Close())
	}
	return address.(*syscall.SockaddrInet4).Port, socket, nil
}
