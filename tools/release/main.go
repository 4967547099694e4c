// Command release builds Podtide's image and archives, with Go alone. The same source and Go version give the same bytes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release is what both kinds of artifact are made from.
type release struct {
	// root is the checkout, and out is where artifacts go.
	root, out string
	version   string
	platforms []v1.Platform
	// compile returns a command's binary.
	compile func(ctx context.Context, command string, platform v1.Platform) ([]byte, error)
}

func run(ctx context.Context, args []string) (err error) {
	r := &release{root: "."}
	r.compile = r.goBuild
	flags := flag.NewFlagSet("release", flag.ContinueOnError)
	flags.StringVar(&r.out, "out", "dist", "the `directory` to write to")
	platforms := flags.String("platforms", "", "the platforms to build for, as in `linux/amd64,linux/arm64`")
	repository := flags.String("push", "", "a `repository` to push the image to, with Docker's stored credentials")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if r.platforms, err = parsePlatforms(*platforms); err != nil {
		return err
	}
	if r.version, err = chartVersion(filepath.Join(r.root, chartDir)); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o750); err != nil {
		return err
	}
	switch flags.Arg(0) {
	case "image":
		return r.image(ctx, *repository)
	case "dist":
		return r.dist(ctx)
	}
	return errors.New("say what to build, after the flags: image or dist")
}

func parsePlatforms(list string) ([]v1.Platform, error) {
	var platforms []v1.Platform
	for written := range strings.SplitSeq(list, ",") {
		system, architecture, _ := strings.Cut(strings.TrimSpace(written), "/")
		if system == "" || architecture == "" {
			return nil, fmt.Errorf("%q is not a platform; write a list such as linux/amd64,linux/arm64", written)
		}
		platforms = append(platforms, v1.Platform{OS: system, Architecture: architecture})
	}
	return platforms, nil
}
