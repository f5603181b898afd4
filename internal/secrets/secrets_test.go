package secrets

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestText(t *testing.T) {
	for _, content := range []string{"k y", "k y\n", "k y\r\n\r\n", "\uFEFFk y\r\n", "\xff\xfek\x00 \x00y\x00\r\x00\n\x00"} {
		if got := Text([]byte(content)); got != "k y" {
			t.Errorf("%q gave %q", content, got)
		}
	}
}

// generate returns every file's content, and checks who can read it.
func generate(t *testing.T, dir string, hosts ...string) map[string]string {
	t.Helper()
	if _, err := Generate(dir, hosts); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		want := fs.FileMode(0o755)
		if name == "." {
			want = 0o700
		} else if !entry.IsDir() {
			want = 0o644
			if files[name], err = Read(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v, want %v", name, info.Mode(), want)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestEachSecretIsNewAndStaysInItsFolder(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	seen := map[string]bool{}
	for range 2 {
		for name, text := range generate(t, t.TempDir()) {
			if strings.Contains(text, "PRIVATE KEY") != (name == "authority.pem" || name == "nats/server.pem") {
				t.Errorf("%s has a key that it should not, or lacks one", name)
			}
			if seen[text] && filepath.Base(name) != "ca.pem" {
				t.Errorf("%s is the same as another file", name)
			}
			seen[text] = true
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "secrets")
	first := generate(t, dir)
	if !maps.Equal(first, generate(t, dir)) {
		t.Fatal("a second run changed a file")
	}
	remove := func(name string) {
		t.Helper()
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	refused := func(want string, hosts ...string) {
		t.Helper()
		if _, err := Generate(dir, hosts); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	remove("shop/nats-password")
	refused("passwords.conf no longer agrees")
	remove("nats/passwords.conf")
	refused("neither a host's name nor an address", "tls://broker.example.com:4222")
	refused("server.pem", "broker.example.com")
	remove("nats/server.pem")
	for name, text := range generate(t, dir, "broker.example.com", "192.0.2.7") {
		if replaced := name == "shop/nats-password" || name == "nats/passwords.conf" || name == "nats/server.pem"; replaced == (text == first[name]) {
			t.Errorf("%s: replaced is %t, want %t", name, !replaced, replaced)
		}
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	refused("open to other users")
}
