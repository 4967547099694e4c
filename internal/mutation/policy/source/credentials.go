package source

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
)

// Credentials authenticate to a repository. The zero value works for a public one over HTTPS.
type Credentials struct {
	Username string
	// Token is the HTTPS password, or the passphrase of Identity.
	Token string
	// CABundle holds PEM certificates to trust in addition to the system's.
	CABundle []byte
	// Identity is an SSH private key, and KnownHosts lists the host keys that its server may show.
	Identity, KnownHosts []byte
	// UseSSHAgent falls back to the user's ssh-agent and ~/.ssh/known_hosts.
	UseSSHAgent bool
}

// CredentialsFrom reads a Secret's data, under the keys that Flux and Kubernetes' own Secret types use.
func CredentialsFrom(data map[string][]byte) Credentials {
	// A value made with `echo` or from a file ends in a line break.
	line := func(key string) string { return strings.TrimSpace(string(data[key])) }
	return Credentials{
		Username:   line("username"),
		Token:      cmp.Or(line("token"), line("password")),
		CABundle:   data["ca.crt"],
		Identity:   []byte(cmp.Or(line("identity"), line("ssh-privatekey"))),
		KnownHosts: data["known_hosts"],
	}
}

func (c Credentials) method(repository *transport.Endpoint) (transport.AuthMethod, error) {
	if repository.Protocol == "ssh" {
		return c.sshMethod(repository)
	}
	if c.Token == "" {
		return nil, nil
	}
	return &githttp.BasicAuth{Username: cmp.Or(c.Username, "git"), Password: c.Token}, nil
}

func (c Credentials) sshMethod(repository *transport.Endpoint) (transport.AuthMethod, error) {
	user := cmp.Or(repository.User, "git")
	if len(c.Identity) == 0 && c.UseSSHAgent {
		return gitssh.NewSSHAgentAuth(user)
	}
	if len(c.Identity) == 0 || len(c.KnownHosts) == 0 {
		return nil, errors.New("SSH needs the Secret's keys identity and known_hosts; make the second with ssh-keyscan, and check it")
	}
	keys, err := gitssh.NewPublicKeys(user, c.Identity, c.Token)
	if err != nil {
		return nil, fmt.Errorf("the Secret's identity: %w", err)
	}
	// The library reads host keys only from a file.
	file, err := os.CreateTemp("", "known_hosts-")
	if err != nil {
		return nil, fmt.Errorf("checking host keys needs a writable temporary directory: %w", err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(c.KnownHosts)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	hosts, err := gitssh.NewKnownHostsDb(file.Name())
	if err != nil {
		return nil, fmt.Errorf("the Secret's known_hosts: %s", strings.ReplaceAll(err.Error(), file.Name(), "line"))
	}
	keys.HostKeyCallback = hosts.HostKeyCallback()
	// Otherwise a server with several keys may show one of a type that isn't listed.
	address := net.JoinHostPort(strings.Trim(repository.Host, "[]"), strconv.Itoa(cmp.Or(repository.Port, gitssh.DefaultPort)))
	keys.HostKeyAlgorithms = hosts.HostKeyAlgorithms(address)
	return keys, nil
}
