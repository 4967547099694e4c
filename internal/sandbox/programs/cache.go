package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/sandbox/host"
)

const lockInterval = 200 * time.Millisecond

// fetcher puts a cache's programs in prefix/bin. prefix does not exist yet.
type fetcher func(ctx context.Context, prefix string, progress io.Writer) error

// cache is a directory that is fetched once and shared by every process of a user.
type cache struct {
	prefix, title string
	programs      []string
}

func cachePrefix(name, version string) (string, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(caches, "podtide", name+"-"+version+"-"+runtime.GOARCH), nil
}

// fill returns the directory of the programs. It fetches in place, since a conda environment can't be moved.
func (c cache) fill(ctx context.Context, fetch fetcher, progress io.Writer) (string, error) {
	bin, marker := filepath.Join(c.prefix, "bin"), filepath.Join(c.prefix, "complete")
	complete := func() bool {
		_, err := os.Stat(marker)
		return err == nil && missingFrom(bin, c.programs) == ""
	}
	if complete() {
		return bin, nil
	}
	lock, err := c.waitForLock(ctx, progress)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if complete() {
		return bin, nil
	}
	if err := os.RemoveAll(c.prefix); err != nil {
		return "", err
	}
	reportf(progress, "Fetching %s into %s (first run only)", c.title, c.prefix)
	if err := fetch(ctx, c.prefix, progress); err != nil {
		return "", errors.Join(err, ctx.Err(), os.RemoveAll(c.prefix))
	}
	if missing := missingFrom(bin, c.programs); missing != "" {
		return "", fmt.Errorf("the download does not contain %s", missing)
	}
	return bin, os.WriteFile(marker, nil, 0o600)
}

func (c cache) waitForLock(ctx context.Context, progress io.Writer) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(c.prefix), 0o750); err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		lock, err := host.TryLock(c.prefix + ".lock")
		if !errors.Is(err, host.ErrLocked) {
			return lock, err
		}
		if first {
			reportf(progress, "Waiting for another process to finish fetching %s", c.title)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockInterval):
		}
	}
}

// missingFrom lists the programs that dir lacks, for a message.
func missingFrom(dir string, programs []string) string {
	var missing []string
	for _, name := range programs {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			missing = append(missing, name)
		}
	}
	return strings.Join(missing, ", ")
}
