// Command podtide-wait is the init container that delays a pod's start until its dependencies are ready.
package main

import (
	"os"

	"github.com/podtide/podtide/internal/wait"
)

func main() {
	os.Exit(wait.Main(os.Args[1:], os.Stdout, os.Stderr))
}
