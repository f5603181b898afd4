package sandbox

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// form holds the Stripe parameters that the endpoint has not read yet. Reading
// a bad one rejects the call.
type form struct {
	call   *call
	unread url.Values
}

func readForm(c *call) *form {
	values, err := url.ParseQuery(c.http.URL.RawQuery + "&" + string(c.body))
	if err != nil {
		c.reject(badParam("", "", "The parameters are not form-encoded: "+err.Error()))
	}
	if c.http.Method == http.MethodPost {
		c.key = c.http.Header.Get("Idempotency-Key")
	}
	c.digest = digest(c.http.URL.Path, values.Encode()) // sorted, as their order means nothing
	return &form{call: c, unread: values}
}

func (f *form) reject(name, code, problem string) {
	f.call.reject(badParam(name, code, name+" "+problem+"."))
}

// rejectUnread makes a parameter that no endpoint reads an error, so that a
// misspelt one cannot pass unnoticed.
func (f *form) rejectUnread() {
	if len(f.unread) > 0 {
		f.reject(slices.Min(slices.Collect(maps.Keys(f.unread))), "parameter_unknown", "is an unknown parameter")
	}
}

func (f *form) require(names ...string) {
	for _, name := range names {
		if !f.unread.Has(name) {
			f.reject(name, "parameter_missing", "is required")
		}
	}
}

// take returns a parameter, which may be absent or empty.
func (f *form) take(name string) string {
	value := f.unread.Get(name)
	f.unread.Del(name)
	if !utf8.ValidString(name) || !utf8.ValidString(value) {
		f.reject(name, "", "is not UTF-8")
	}
	return value
}

// text returns a parameter, which may be absent but not empty.
func (f *form) text(name string) string {
	if f.unread.Has(name) && f.unread.Get(name) == "" {
		f.reject(name, "parameter_invalid_empty", "must not be empty")
	}
	return f.take(name)
}

func (f *form) oneOf(name string, allowed ...string) string {
	value := f.text(name)
	if value != "" && !slices.Contains(allowed, value) {
		f.reject(name, "", "must be one of "+strings.Join(allowed, ", "))
	}
	return value
}

func (f *form) boolean(name string) bool {
	return f.oneOf(name, "true", "false") == "true"
}

func (f *form) integer(name string, absent, least, most int64) int64 {
	value := f.text(name)
	if value == "" {
		return absent
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < least || n > most {
		f.reject(name, "parameter_invalid_integer", fmt.Sprintf("must be a whole number from %d to %d", least, most))
	}
	return n
}

func (f *form) metadata() map[string]string {
	const maxKeys, maxKey, maxValue = 50, 40, 500
	metadata := map[string]string{}
	for name := range f.unread {
		key, opens := strings.CutPrefix(name, "metadata[")
		key, closes := strings.CutSuffix(key, "]")
		if !opens || !closes || strings.ContainsAny(key, "[]") {
			continue
		}
		value := f.take(name)
		if utf8.RuneCountInString(key) > maxKey || utf8.RuneCountInString(value) > maxValue {
			f.reject(name, "", fmt.Sprintf("may have %d characters in its key and %d in its value", maxKey, maxValue))
		}
		if value != "" {
			metadata[key] = value
		}
	}
	if len(metadata) > maxKeys {
		f.reject("metadata", "", fmt.Sprintf("may have %d keys", maxKeys))
	}
	return metadata
}
