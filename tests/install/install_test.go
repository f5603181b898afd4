//go:build install

package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	module  = "github.com/rondo-saga/rondo"
	version = "v0.999.0"
)

func TestInstall(t *testing.T) {
	// What `make test-install` was given must not reach the makes in here.
	for _, name := range []string{"MAKEFLAGS", "VERSION", "DIST", "PLATFORMS"} {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	origin := t.TempDir()
	run(t, "../..", nil, "git", "clone", "--quiet", "--bare", "--no-tags", ".", origin)
	run(t, origin, nil, "git", "update-ref", "refs/tags/"+version, "HEAD")
	clone := func(t *testing.T, umask string) string {
		dir := t.TempDir()
		run(t, dir, nil, "sh", "-c", `umask $0 && git clone --quiet "$1" .`, umask, "file://"+origin)
		return dir
	}
	modules := run(t, ".", nil, "go", "env", "GOMODCACHE")

	t.Run("from an archive", func(t *testing.T) {
		name := fmt.Sprintf("rondo_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
		var dist string
		var sums []string
		for _, umask := range []string{"022", "077"} {
			source := clone(t, umask)
			run(t, source, nil, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
			dist = filepath.Join(source, "dist")
			sums = append(sums, read(t, dist, "rondo_"+version+"_checksums.txt"))
		}
		if sums[0] != sums[1] {
			t.Errorf("two builds differ:\n%s%s", sums[0], sums[1])
		}
		if want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, dist, name+".tar.gz"))), name); sums[1] != want {
			t.Fatalf("the checksums are %q, want %q", sums[1], want)
		}
		unpacked := t.TempDir()
		run(t, unpacked, nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
		for _, file := range []string{"LICENSE", "README.md", "docs/events.md", "examples/events/first-order.jsonl", "api/asyncapi.json"} {
			read(t, unpacked, name, file)
		}
		demo(t, filepath.Join(unpacked, name))
	})

	t.Run("from a clone", func(t *testing.T) {
		source, bin, gopath := clone(t, "022"), t.TempDir(), t.TempDir()
		run(t, source, []string{"GOBIN=" + bin}, "make", "install")
		demo(t, bin)

		run(t, source, nil, "rm", "README.md")
		run(t, source, []string{"GOBIN=", "GOPATH=" + gopath, "GOMODCACHE=" + modules}, "make", "install")
		expectVersion(t, filepath.Join(gopath, "bin"), version+"-dirty")

		run(t, source, nil, "rm", "-rf", ".git")
		run(t, source, []string{"GOBIN=" + bin}, "make", "install")
		expectVersion(t, bin, "(devel)")
	})

	t.Run("with go install", func(t *testing.T) {
		bin, config := t.TempDir(), filepath.Join(t.TempDir(), "gitconfig")
		run(t, ".", nil, "git", "config", "--file", config, "url.file://"+origin+".insteadOf", "https://"+module)
		run(t, "../..", []string{"GOWORK=off"}, "go", "mod", "download")
		// Nothing is asked of any host. The made-up version stays out of the
		// real module cache, which serves the dependencies.
		run(t, t.TempDir(), []string{
			"GOBIN=" + bin, "GOPRIVATE=github.com/rondo-saga", "GIT_CONFIG_GLOBAL=" + config, "GIT_ALLOW_PROTOCOL=file",
			"GOMODCACHE=" + t.TempDir(), "GOPROXY=file://" + modules + "/cache/download", "GOSUMDB=off",
			"GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0",
		}, "go", "install", module+"/cmd/rondo@latest")
		demo(t, bin)
	})
}

func demo(t *testing.T, bin string) {
	t.Helper()
	expectVersion(t, bin, version)
	empty := t.TempDir()
	output := run(t, empty, nil, filepath.Join(bin, "rondo"), "demo")
	if strings.Count(output, "OrderCompleted") != 2 || strings.Count(output, "OrderCancelled") != 3 {
		t.Errorf("want two orders completed and three cancelled:\n%s", output)
	}
	if left, err := os.ReadDir(empty); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind: %v", left, err)
	}
}

func expectVersion(t *testing.T, bin, want string) {
	t.Helper()
	if got := run(t, bin, nil, filepath.Join(bin, "rondo"), "--version"); got != "rondo "+want {
		t.Errorf("the version is %q, want %s", got, want)
	}
}

func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
