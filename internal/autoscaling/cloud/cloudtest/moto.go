package cloudtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/podtide/podtide/internal/sandbox/host"
	"github.com/podtide/podtide/internal/sandbox/programs"
)

// motoURL starts one moto for all of a process's tests. The kernel kills it when the process exits.
var motoURL = sync.OnceValues(func() (string, error) {
	program, err := programs.FindTool(context.Background(), programs.Moto, os.Stderr)
	if err != nil {
		return "", err
	}
	port, reservation, err := host.ReservePort()
	if err != nil {
		return "", err
	}
	defer reservation.Close()
	cmd := exec.Command(program, "--host", "127.0.0.1", "--port", strconv.Itoa(port))
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test")
	exited := make(chan error, 1)
	go func() {
		defer host.TieToParent(cmd)()
		exited <- cmd.Run()
	}()
	address, timeout := net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), time.After(2*time.Minute)
	for {
		if connection, err := net.Dial("tcp", address); err == nil {
			return "http://" + address, connection.Close()
		}
		select {
		case err := <-exited:
			return "", fmt.Errorf("%s exited at start-up (%w); run it to see why, or set $PODTIDE_MOTO to a working moto_server", program, err)
		case <-timeout:
			return "", errors.New(program + " did not start listening")
		case <-time.After(100 * time.Millisecond):
		}
	}
})

// serialClient sends one request at a time, because moto is not safe for concurrent reads and writes.
type serialClient struct{}

var motoBusy sync.Mutex

func (serialClient) Do(request *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(request.Header.Get("X-Amz-Target"), "ReceiveMessage") {
		motoBusy.Lock()
		defer motoBusy.Unlock()
	}
	return http.DefaultClient.Do(request)
}
