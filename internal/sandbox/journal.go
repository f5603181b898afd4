package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
)

// journal is an append-only file with one change a line. It is never synced:
// it outlives a killed process, not a power cut.
type journal struct {
	lock *flock.Flock
	file *os.File
}

// openJournal locks dir and hands each recorded change to restore.
func openJournal(dir string, restore func(*change)) (*journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the sandbox's folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the sandbox's folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another sandbox", dir)
	}
	file, err := os.OpenFile(filepath.Join(dir, "journal.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the sandbox's journal: %w", err), lock.Unlock())
	}
	j := &journal{lock: lock, file: file}
	if err := j.replay(restore); err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", file.Name(), err), j.close())
	}
	return j, nil
}

func (j *journal) replay(restore func(*change)) error {
	lines := bufio.NewReader(j.file)
	var size int64
	for n := 1; ; n++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			if len(line) == 0 {
				return nil
			}
			// The process died in this write, so nobody had an answer.
			return os.Truncate(j.file.Name(), size)
		}
		if err != nil {
			return err
		}
		var c change
		if err := json.Unmarshal(line, &c, jsonOptions); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
		restore(&c)
		size += int64(len(line))
	}
}

func (j *journal) append(c *change) error {
	if _, err := j.file.Write(append(encode(c), '\n')); err != nil {
		return fmt.Errorf("write the sandbox's journal: %w", err)
	}
	return nil
}

func (j *journal) close() error {
	return errors.Join(j.file.Close(), j.lock.Unlock())
}
