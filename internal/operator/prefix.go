package operator

import (
	"strings"
	"unicode/utf8"
)

// The shop chooses the ids of orders and runs, so one that is mistyped, or has yet to arrive,
// may be the beginning of another. To act on a beginning, the operator must therefore mark it.
const (
	prefixMark = "..."
	// shortestPrefix keeps order 1001 from answering for order 100.
	shortestPrefix = 8
)

// Prefix returns what was typed without its mark, or "" if that is too short to stand for an order or a run.
func Prefix(typed string) (prefix string, isMarked bool) {
	prefix, isMarked = strings.CutSuffix(typed, prefixMark)
	if utf8.RuneCountInString(prefix) < shortestPrefix {
		return "", false
	}
	return prefix, isMarked
}

// matchesID is [matches] for the id of an order or a run. A marked prefix passes all that begin with it.
func matchesID(filter, id string) bool {
	prefix, isMarked := Prefix(filter)
	return matches(filter, id) || isMarked && strings.HasPrefix(id, prefix)
}
