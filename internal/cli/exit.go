package cli

import "errors"

const (
	exitDone          = 0
	exitCheckFailed   = 1
	exitBadInput      = 2
	exitClusterFailed = 3
)

// exitError gives an error an exit status. Any other error counts as bad usage or input.
type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

// checkFailed marks a denial or a failed check. It returns nil for nil.
func checkFailed(err error) error { return withStatus(err, exitCheckFailed) }

// clusterFailed marks a failure of the cluster or the cloud. It returns nil for nil.
func clusterFailed(err error) error { return withStatus(err, exitClusterFailed) }

func withStatus(err error, status int) error {
	if err == nil {
		return nil
	}
	return exitError{err, status}
}

func exitStatus(err error) int {
	if err == nil {
		return exitDone
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	return exitBadInput
}
