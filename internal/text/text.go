// Package text makes other people's words safe to store.
package text

import (
	"strings"
	"unicode/utf8"
)

// Clip returns s as valid UTF-8 without NUL, which PostgreSQL refuses, and cut
// between characters to at most limit bytes.
func Clip(s string, limit int) string {
	const ellipsis = "…"
	s = strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")
	if len(s) <= limit {
		return s
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}
