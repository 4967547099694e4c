// Package version says which build of Podtide is running.
package version

import (
	"cmp"
	"runtime/debug"
)

// released is set by the linker in a release build.
var released string

// String returns the release's version, or else the version that `go install` or `go build` recorded.
func String() string {
	recorded := ""
	if build, known := debug.ReadBuildInfo(); known {
		recorded = build.Main.Version
	}
	return cmp.Or(released, recorded, "(devel)")
}
