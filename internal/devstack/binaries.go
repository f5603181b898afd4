package devstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres"
)

// defaultMajor is the version to fetch when there is no data yet.
const defaultMajor = "17"

// releases are the builds that can be fetched, by major version.
var releases = map[string]embeddedpostgres.PostgresVersion{
	"14": embeddedpostgres.V14,
	"15": embeddedpostgres.V15,
	"16": embeddedpostgres.V16,
	"17": embeddedpostgres.V17,
	"18": embeddedpostgres.V18,
}

// installations are where packages put the server programs, which are often
// not on the PATH.
var installations = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findBinaries returns a folder with initdb and postgres of one major version,
// or of any if major is empty.
func findBinaries(ctx context.Context, major string) (string, error) {
	if dir, err := pickBinaries(ctx, installed(), major); dir != "" || err != nil {
		return dir, err
	}
	cache, err := cacheDir()
	if err != nil {
		return "", fmt.Errorf("nowhere to fetch it to (%w); install it with: %s", err, installCommand(major))
	}
	return fetchBinaries(ctx, embeddedpostgres.DefaultConfig(), cache, major)
}

// installed lists likely folders: the PATH's first, then the newest version first.
func installed() []string {
	var dirs []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		dirs = append(dirs, filepath.Dir(initdb))
	}
	for _, pattern := range installations {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

// pickBinaries returns the first folder that has the version, or "". A server
// that could not be asked is an error, so that Ctrl-C does not start a download.
func pickBinaries(ctx context.Context, dirs []string, major string) (string, error) {
	var unasked error
	for _, dir := range dirs {
		server := filepath.Join(dir, "postgres")
		output, err := exec.CommandContext(ctx, server, "--version").Output()
		if found := majorVersion.FindSubmatch(output); found != nil && (major == "" || major == string(found[1])) {
			return dir, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unasked = fmt.Errorf("%s --version: %w", server, err)
		}
	}
	return "", cmp.Or(ctx.Err(), unasked)
}

func serves(ctx context.Context, dir, major string) bool {
	picked, _ := pickBinaries(ctx, []string{dir}, major) // a broken download counts as none
	return picked != ""
}

// fetchBinaries downloads a release into the cache, or says what to install.
func fetchBinaries(ctx context.Context, source embeddedpostgres.Config, cache, major string) (string, error) {
	dir, err := fetch(ctx, source, cache, cmp.Or(major, defaultMajor))
	switch {
	case err == nil:
		return dir, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case major == "":
		return "", fmt.Errorf("no PostgreSQL is installed and fetching it failed (%w); install it with: %s",
			err, installCommand(major))
	default:
		return "", fmt.Errorf("the data needs PostgreSQL %s, which is not installed, and fetching it failed (%w); "+
			"the data is untouched; install that version with: %s", major, err, installCommand(major))
	}
}

func fetch(ctx context.Context, source embeddedpostgres.Config, cache, major string) (string, error) {
	release, ok := releases[major]
	if !ok {
		return "", errors.New("no such build is known")
	}
	home := filepath.Join(cache, "rondo", "postgresql-"+string(release))
	bin := filepath.Join(home, "bin")
	if serves(ctx, bin, major) {
		return bin, nil
	}

	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(home), "fetch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	unpacked := filepath.Join(scratch, "release")

	// The library fetches only on its way to starting a server. An encoding
	// that initdb refuses ends it there, so it always reports an error.
	downloader := embeddedpostgres.NewDatabase(source.Version(release).Port(0).Logger(io.Discard).
		CachePath(scratch).BinariesPath(unpacked).RuntimePath(filepath.Join(scratch, "run")).Encoding("none"))
	ended := make(chan error, 1)
	go func() { ended <- downloader.Start() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err = <-ended:
	}
	if !serves(ctx, filepath.Join(unpacked, "bin"), major) {
		return "", err
	}
	// Another process may have fetched the same release meanwhile.
	if err := os.Rename(unpacked, home); err != nil && !serves(ctx, bin, major) {
		return "", err
	}
	return bin, nil
}

// cacheDir avoids root's home, which the account that runs PostgreSQL cannot enter.
func cacheDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/cache", nil
	}
	return os.UserCacheDir()
}

func installCommand(major string) string {
	switch {
	case runtime.GOOS == "darwin":
		return "brew install postgresql@" + cmp.Or(major, defaultMajor)
	case major == "":
		return "sudo apt-get install postgresql"
	default:
		return "sudo apt-get install postgresql-" + major
	}
}
