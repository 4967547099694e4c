package cli

import (
	"context"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

// discardLogs is for every command but serve. Without a logger, controller-runtime prints a stack trace.
func discardLogs(*cobra.Command, []string) { ctrl.SetLogger(logr.Discard()) }

// logAsJSON sends Podtide's logs, and its libraries', to out. Once running is cancelled, errors are logged
// at debug level. Otherwise every request that a shutdown interrupts would be reported as a failure.
func logAsJSON(running context.Context, out io.Writer, level slog.Level) {
	logger := logr.FromSlogHandler(shutdownHandler{slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}), running.Done()})
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
}

type shutdownHandler struct {
	slog.Handler
	shuttingDown <-chan struct{}
}

func (h shutdownHandler) Handle(ctx context.Context, record slog.Record) error {
	select {
	case <-h.shuttingDown:
		if record.Level >= slog.LevelError {
			record.Level = slog.LevelDebug
		}
		if !h.Enabled(ctx, record.Level) {
			return nil
		}
	default:
	}
	return h.Handler.Handle(ctx, record)
}

func (h shutdownHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return shutdownHandler{h.Handler.WithAttrs(attrs), h.shuttingDown}
}

func (h shutdownHandler) WithGroup(name string) slog.Handler {
	return shutdownHandler{h.Handler.WithGroup(name), h.shuttingDown}
}
