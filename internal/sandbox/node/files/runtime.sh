#!/bin/sh
# containerd can't pass this flag, without which crun would make cgroups.
exec crun --cgroup-manager=disabled "$@"
