package sagatest

import (
	"slices"
	"strings"
)

// An id stands for a value in a table.
type id = int32

// A table numbers values from 0, in the order in which they are first seen.
type table[T comparable] struct {
	ids    map[T]id
	values []T
}

func (t *table[T]) id(v T) id {
	i, seen := t.ids[v]
	if !seen {
		if t.ids == nil {
			t.ids = map[T]id{}
		}
		i = id(len(t.values))
		t.ids[v], t.values = i, append(t.values, v)
	}
	return i
}

// memoize returns a function that calls f once for each argument.
func memoize[K comparable, V any](f func(K) V) func(K) V {
	known := map[K]V{}
	return func(k K) V {
		v, ok := known[k]
		if !ok {
			v = f(k)
			known[k] = v
		}
		return v
	}
}

// A set holds ids as the sorted runes of a string, so it can be compared, hashed and ranged over.
type set string

// maxMember is the last rune before the surrogates, which a string cannot hold.
const maxMember = 0xD7FF

func (s set) has(i id) bool { return strings.ContainsRune(string(s), i) }

func (s set) without(i id) set { return set(strings.Replace(string(s), string(i), "", 1)) }

func (s set) with(i id) set {
	if i > maxMember {
		panic("sagatest: too many different events or requests")
	}
	members := append([]rune(s), i)
	slices.Sort(members)
	return set(slices.Compact(members))
}
