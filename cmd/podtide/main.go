// Command podtide mutates pods with Rego policies, autoscales nodes, and puts workloads to sleep outside working hours.
package main

import (
	"os"

	"github.com/podtide/podtide/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
