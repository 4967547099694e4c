package source_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/podtide/podtide/internal/mutation/policy/source"
	"github.com/podtide/podtide/internal/mutation/policy/source/gittest"
)

func newKey() (ssh.Signer, []byte) {
	_, key, err := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(must(key, err))), pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))
}

// serveSSH answers any command with git's own upload-pack, for one client key.
func serveSSH(t *testing.T, directory string, host, client ssh.Signer) string {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), client.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	serve := func(connection net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(connection, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for opening := range channels {
			session, commands, err := opening.Accept()
			if err != nil {
				return
			}
			_ = (<-commands).Reply(true, nil)
			upload := exec.Command("git", "upload-pack", directory)
			upload.Stdout = session
			stdin := must(upload.StdinPipe())
			go func() {
				_, _ = io.Copy(stdin, session)
				stdin.Close()
			}()
			_ = upload.Run() // The client sees any failure.
			_, _ = session.SendRequest("exit-status", false, make([]byte, 4))
			session.Close()
		}
	}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go serve(connection)
		}
	}()
	return listener.Addr().String()
}

func TestSSHChecksBothKeys(t *testing.T) {
	r := gittest.New(t)
	revision := r.Commit(files{"p.rego": "one"})
	host, _ := newKey()
	client, identity := newKey()
	other, otherIdentity := newKey()
	address := serveSSH(t, r.Dir, host, client)
	fetch := func(identity []byte, knownHosts string) (source.Snapshot, error) {
		secret := map[string][]byte{"identity": identity, "known_hosts": []byte(knownHosts)}
		return must(source.Parse("ssh://git@"+address+"/policies.git")).Fetch(t.Context(), source.CredentialsFrom(secret), source.Snapshot{})
	}
	known := knownhosts.Line([]string{address}, host.PublicKey())

	if got, err := fetch(identity, known); err != nil || got.Revision != revision {
		t.Errorf("got %s and %v, want %s", got.Revision, err, revision)
	}
	_, err := fetch(identity, knownhosts.Line([]string{address}, other.PublicKey()))
	wantError(t, err, "host key is not one in known_hosts")
	_, err = fetch(identity, knownhosts.Line([]string{"git.example.com"}, host.PublicKey()))
	wantError(t, err, "host key is not one in known_hosts")
	_, err = fetch(identity, "")
	wantError(t, err, "SSH needs the Secret's keys identity and known_hosts")
	_, err = fetch(otherIdentity, known)
	wantError(t, err, "unable to authenticate")
}
