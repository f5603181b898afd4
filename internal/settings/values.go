package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// A Checker is a setting's type that knows its valid values. The checks run
// after parsing, and never quote the value, because kong's own errors do and
// some values are secrets.
type Checker interface {
	Check() error
}

// ErrMissing follows the name of a required setting that is empty.
var ErrMissing = errors.New("is required")

// A Count is a number of things, and at least one.
type Count int

// Check implements [Checker].
func (c Count) Check() error {
	const most = 10_000
	if c < 1 || c > most {
		return fmt.Errorf("must be from 1 to %d", most)
	}
	return nil
}

// A Concurrency is a [Count] of calls at once, or "auto".
type Concurrency string

// Check implements [Checker].
func (c Concurrency) Check() error {
	least, _ := c.bounds()
	if err := Count(least).Check(); err != nil {
		return fmt.Errorf("%w, or auto", err)
	}
	return nil
}

// bounds returns the range in which the level may move. Text that is no number gives 0.
func (c Concurrency) bounds() (least, most int) {
	if c == "auto" {
		return 32, 512
	}
	fixed, _ := strconv.ParseInt(string(c), 0, 32)
	return int(fixed), int(fixed)
}

// A RateCap is a number a second.
type RateCap int

// Check implements [Checker].
func (r RateCap) Check() error {
	if r < 0 {
		return fmt.Errorf("must be above 0, or 0 for no cap, not %d", r)
	}
	return nil
}

// A Port is one to listen on. Zero picks a free one.
type Port int

// Check implements [Checker].
func (p Port) Check() error {
	if p < 0 || p > math.MaxUint16 {
		return errors.New("must be a port up to 65535, or 0 for any free one")
	}
	return nil
}

// An APIKey is a required secret that goes into an HTTP header.
type APIKey string

// Check implements [Checker].
func (k APIKey) Check() error {
	if k == "" {
		return ErrMissing
	}
	if strings.ContainsFunc(string(k), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("must be printable ASCII, with no space or line break")
	}
	return nil
}

// A ProviderURL is the required address of a provider's API.
type ProviderURL string

// Check implements [Checker].
func (p ProviderURL) Check() error {
	if p == "" {
		return ErrMissing
	}
	if u, ok := ParseURL(string(p), "http", "https"); !ok || u.User != nil || strings.ContainsAny(string(p), "?#") {
		return errors.New("must be an http or https URL with no password or query, such as https://api.example.com")
	}
	return nil
}

// A DatabaseURL is the required address of a PostgreSQL database.
type DatabaseURL string

// Check implements [Checker].
func (d DatabaseURL) Check() error {
	if strings.TrimSpace(string(d)) == "" {
		return ErrMissing
	}
	config, err := pgxpool.ParseConfig(string(d))
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("names a file that cannot be read: %w", unreadable)
	}
	// An unescaped slash in a password moves the rest of it into the database's name.
	if err != nil || strings.Contains(config.ConnConfig.Database, "@") {
		return errors.New("must be a URL such as postgres://localhost:5432/orders, with any password percent-encoded")
	}
	return nil
}

// ParseURL reports whether text is a URL with a host and one of the schemes.
func ParseURL(text string, schemes ...string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && slices.Contains(schemes, u.Scheme) && u.Hostname() != "" && (u.Port() == "" || IsPort(u.Port()))
}

// IsPort reports whether text is the number of a port.
func IsPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// A SecretFile is a flag named <setting>-file, which names a file that holds that setting.
type SecretFile string
