package devstack

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// The contents of a cluster's folder.
const (
	dataFolder   = "data"
	draftFolder  = "data.new"
	passwordFile = "password"
	logFile      = "postgres.log"
)

// A cluster is PostgreSQL's folder and the means to run programs on it.
type cluster struct {
	dir      string
	binaries string
	password string
	account  *syscall.Credential // nil runs the programs as ourselves
}

func openCluster(ctx context.Context, config PostgresConfig) (*cluster, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &cluster{dir: dir}

	version, err := os.ReadFile(c.path(dataFolder, "PG_VERSION"))
	fresh := errors.Is(err, fs.ErrNotExist)
	if err != nil && !fresh {
		return nil, err
	}
	if c.binaries, err = findBinaries(ctx, strings.TrimSpace(string(version))); err != nil {
		return nil, err
	}
	if c.account, err = unprivileged(c.path(dataFolder)); err != nil {
		return nil, err
	}
	if c.account != nil {
		if err := os.Chmod(dir, 0o711); err != nil {
			return nil, err
		}
	}
	if fresh {
		return c, c.create(ctx, config.NoFsync)
	}
	password, err := os.ReadFile(c.path(passwordFile))
	c.password = strings.TrimSpace(string(password))
	return c, err
}

// create initialises the data under another name first, so that an interrupted
// start leaves nothing that looks like data, and data never needs deleting.
func (c *cluster) create(ctx context.Context, noFsync bool) error {
	draft := c.path(draftFolder)
	c.password = rand.Text()
	err := errors.Join(
		os.RemoveAll(draft),
		os.Mkdir(draft, 0o700),
		os.WriteFile(c.path(passwordFile), []byte(c.password+"\n"), 0o600),
		c.handOver(draft),
		c.handOver(c.path(passwordFile)),
	)
	if err != nil {
		return err
	}

	args := []string{
		"--pgdata", c.childPath(draftFolder),
		"--username", superuser,
		"--pwfile", c.childPath(passwordFile),
		"--auth", "scram-sha-256",
		"--encoding", "UTF8",
		"--locale", "C",
	}
	if noFsync {
		args = append(args, "--no-sync")
	}
	initdb, err := c.run("initdb", args...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		initdb.end(syscall.SIGINT)
		return ctx.Err()
	case <-initdb.exited:
	}
	if initdb.err != nil {
		return initdb.failure()
	}
	return os.Rename(draft, c.path(dataFolder))
}

// run starts one of PostgreSQL's programs, with the folder as its descriptor 3.
func (c *cluster) run(program string, args ...string) (*process, error) {
	folder, err := os.Open(c.dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	cmd := exec.Command(filepath.Join(c.binaries, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{folder}
	// In a group of its own, the server misses the terminal's Ctrl-C and stays
	// up while the services drain.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: c.account}
	dieWithParent(cmd.SysProcAttr)
	return startProcess(cmd, c.path(logFile))
}

func (c *cluster) handOver(path string) error {
	if c.account == nil {
		return nil
	}
	return os.Chown(path, int(c.account.Uid), int(c.account.Gid))
}

func (c *cluster) path(names ...string) string {
	return filepath.Join(c.dir, filepath.Join(names...))
}

// childPath is path as a program started by run reaches it. Another account may
// be unable to enter the folders above ours, such as /root, so it goes in
// through the descriptor.
func (c *cluster) childPath(name string) string {
	if c.account != nil && inheritedFolder != "" {
		return filepath.Join(inheritedFolder, name)
	}
	return c.path(name)
}
