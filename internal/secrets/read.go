// Package secrets makes the passwords and certificates of deploy/production,
// and reads files that hold one.
package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the [Text] of a file. Its errors follow a setting's name, and
// leave out the path, since that may be the secret itself, given by mistake.
func Read(path string) (string, error) {
	content, err := os.ReadFile(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		err = unreadable.Err
	}
	if err != nil {
		return "", fmt.Errorf("names a file that cannot be read: %w", err)
	}
	if text := Text(content); text != "" {
		return text, nil
	}
	return "", errors.New("names an empty file")
}

// Text takes away what an editor adds: a byte order mark, and the last line's end.
func Text(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // bad bytes are replaced, not reported
	return strings.TrimRight(string(text), "\r\n")
}
