package programs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"
)

const (
	maxChecksumFileBytes = 1 << 20
	progressInterval     = 2 * time.Second
	mebibyte             = 1 << 20
)

type downloader struct {
	progress   io.Writer
	stallLimit time.Duration
}

// verified downloads url, and fails unless its SHA-256 is the one published at checksumURL.
func (d downloader) verified(ctx context.Context, url, checksumURL, destination string) error {
	name := path.Base(url)
	var want string
	err := d.get(ctx, checksumURL, func(body io.Reader) error {
		checksums, err := io.ReadAll(io.LimitReader(body, maxChecksumFileBytes))
		if err == nil {
			want, err = checksumOf(name, string(checksums))
		}
		return err
	})
	if err != nil {
		return err
	}
	reportf(d.progress, "Downloading %s", url)
	return d.get(ctx, url, func(body io.Reader) error {
		hash := sha256.New()
		if err := writeExecutable(destination, io.TeeReader(body, hash)); err != nil {
			return err
		}
		if got := hex.EncodeToString(hash.Sum(nil)); got != want {
			return fmt.Errorf("its SHA-256 is %s, but the published one is %s", got, want)
		}
		return nil
	})
}

// checksumOf reads Kubernetes' form, a digest alone, and etcd's, which is sha256sum's output.
func checksumOf(name, checksums string) (string, error) {
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) == 1 || len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			if digest, err := hex.DecodeString(fields[0]); err == nil && len(digest) == sha256.Size {
				return hex.EncodeToString(digest), nil
			}
		}
	}
	return "", fmt.Errorf("it has no SHA-256 for %s", name)
}

func (d downloader) get(ctx context.Context, url string, read func(io.Reader) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.stallLimit, func() { cancel(fmt.Errorf("nothing arrived for %s", d.stallLimit)) })
	defer stall.Stop()
	defer func() {
		if err != nil {
			err = fmt.Errorf("download %s: %w", url, cmp.Or(context.Cause(ctx), err))
		}
	}()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return read(io.TeeReader(response.Body, &progressWriter{downloader: d, stall: stall, total: response.ContentLength, reported: time.Now()}))
}

// progressWriter reports a download's progress, and resets its stall timer while bytes arrive.
type progressWriter struct {
	downloader
	stall           *time.Timer
	received, total int64
	reported        time.Time
}

func (m *progressWriter) Write(chunk []byte) (int, error) {
	m.stall.Reset(m.stallLimit)
	m.received += int64(len(chunk))
	if time.Since(m.reported) >= progressInterval {
		m.reported = time.Now()
		if m.total > 0 {
			reportf(m.progress, "  %d of %d MiB", m.received/mebibyte, m.total/mebibyte)
		} else {
			reportf(m.progress, "  %d MiB", m.received/mebibyte)
		}
	}
	return len(chunk), nil
}
