package devstack

import (
	"archive/zip"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres"
)

// release packs programs that only know their version, as a published build is
// packed: an xz tarball inside a jar.
func release(t *testing.T) http.HandlerFunc {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	script := "#!/bin/sh\necho 'postgres (PostgreSQL) " + defaultMajor + ".0'\n"
	if err := os.WriteFile(filepath.Join(dir, "bin", "postgres"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	tarball, err := exec.Command("tar", "-cJf", "-", "-C", dir, "bin").Output()
	if err != nil {
		t.Fatal(err)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".jar") {
			http.NotFound(w, r)
			return
		}
		jar := zip.NewWriter(w)
		defer jar.Close()
		file, err := jar.Create("postgres.txz")
		if err == nil {
			_, err = file.Write(tarball)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestBinariesAreFetchedOnce(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()) // the downloader leaves a log there
	repository := httptest.NewServer(release(t))
	defer repository.Close()
	source, cache := embeddedpostgres.DefaultConfig().BinaryRepositoryURL(repository.URL), t.TempDir()

	for _, from := range []string{"the repository", "the cache"} {
		dir, err := fetchBinaries(t.Context(), source, cache, "")
		if err != nil || !serves(t.Context(), dir, defaultMajor) {
			t.Fatalf("from %s: got %q, %v", from, dir, err)
		}
		repository.Close()
	}
}

func TestAFailedFetchNamesTheInstallCommand(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()) // the downloader leaves a log there
	repository := httptest.NewServer(http.NotFoundHandler())
	defer repository.Close()
	source := embeddedpostgres.DefaultConfig().BinaryRepositoryURL(repository.URL)

	for _, major := range []string{"", "16"} {
		_, err := fetchBinaries(t.Context(), source, t.TempDir(), major)
		if err == nil || !strings.HasSuffix(err.Error(), installCommand(major)) {
			t.Errorf("version %q: got %v", major, err)
		}
	}
}

func TestOnlyAnAbsentServerIsReasonToFetch(t *testing.T) {
	dir := t.TempDir()
	if picked, err := pickBinaries(t.Context(), []string{dir}, ""); picked != "" || err != nil {
		t.Errorf("an empty folder: got %q, %v", picked, err)
	}
	if err := os.WriteFile(filepath.Join(dir, "postgres"), []byte("#!/bin/sh\nkill $$\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if picked, err := pickBinaries(t.Context(), []string{dir}, ""); err == nil {
		t.Errorf("an interrupted server: got %q and no error", picked)
	}
}
