package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// readyTimeout allows for a small machine that is busy with several sandboxes.
	readyTimeout  = 3 * time.Minute
	readyInterval = 50 * time.Millisecond
	probeTimeout  = 10 * time.Second
)

// Probe returns nil if one of the sandbox's servers answers 200.
func (s *Sandbox) Probe(ctx context.Context, url string) error {
	httpClient, err := rest.HTTPClientFor(s.admin)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s: %s", url, response.Status, body)
	}
	return err
}

// poll repeats check until it passes, abort is closed or time runs out, and returns its last result.
func poll(ctx context.Context, check func(context.Context) error, abort <-chan struct{}) error {
	deadline := time.After(readyTimeout)
	for {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := check(probeCtx)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-abort:
			return err
		case <-deadline:
			return fmt.Errorf("after %s: %w", readyTimeout, err)
		case <-time.After(readyInterval):
		}
	}
}
