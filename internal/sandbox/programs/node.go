package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The programs that FindNode provides.
const (
	Kubelet    = "kubelet"
	KubeProxy  = "kube-proxy"
	CoreDNS    = "coredns"
	Containerd = "containerd"
	Ctr        = "ctr"
	Crun       = "crun"
	Busybox    = "busybox"
)

var (
	// containerd runs the shim, and kube-proxy runs nft.
	debianNodePrograms = []string{Containerd, Ctr, Crun, Busybox, "containerd-shim-runc-v2", "nft"}
	debianNodePackages = []string{"containerd", "crun", "busybox-static", "nftables", "containernetworking-plugins"}
)

// Node is the directory that holds a real node's programs.
type Node string

// FindNode returns a cache of a real node's programs. Filling it installs nothing on the machine.
func FindNode(ctx context.Context, progress io.Writer) (Node, error) {
	prefix, err := cachePrefix("node", kubernetesVersion)
	if err != nil {
		return "", err
	}
	c := cache{prefix: prefix, title: "the kubelet and containerd", programs: append([]string{Kubelet, KubeProxy, CoreDNS}, debianNodePrograms...)}
	if _, err := c.fill(ctx, fetchNode, progress); err != nil {
		return "", fmt.Errorf("fetch a node's programs, which needs apt-get and one of micromamba, mamba and conda: %w", err)
	}
	return Node(prefix), nil
}

func fetchNode(ctx context.Context, prefix string, _ io.Writer) error {
	n := Node(prefix)
	if err := fromConda("kubernetes-node=="+kubernetesVersion, "coredns==1.8.4")(ctx, prefix); err != nil {
		return err
	}
	// Unlike `download`, this also brings the libraries that the machine lacks.
	download := []string{"install", "--download-only", "--reinstall", "--no-install-recommends", "--yes"}
	if err := unpackDebian(ctx, n.debian(), slices.Concat(download, debianNodePackages)...); err != nil {
		return err
	}
	var errs []error
	for _, program := range debianNodePrograms {
		for _, dir := range []string{"usr/bin", "usr/sbin", "bin"} {
			if path := n.debian(dir); missingFrom(path, []string{program}) == "" {
				errs = append(errs, os.Symlink(filepath.Join(path, program), n.Path(program)))
				break
			}
		}
	}
	return errors.Join(errs...)
}

func (n Node) debian(path ...string) string {
	return filepath.Join(string(n), "debian", filepath.Join(path...))
}

// Path is where a program is.
func (n Node) Path(program string) string { return filepath.Join(string(n), "bin", program) }

// CNIPlugins is the directory of the network plugins.
func (n Node) CNIPlugins() string { return n.debian("usr/lib/cni") }

// Env lets the programs find each other, their libraries and the machine's mount.
// It leaves out sbin, so that they find no modprobe or iptables.
func (n Node) Env() []string {
	libraries, _ := filepath.Glob(n.debian("usr/lib/*-linux-gnu")) // It fails only for a malformed pattern.
	return []string{"PATH=" + n.Path("") + ":/usr/bin:/bin", "LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
}
