package saga

import (
	"reflect"

	"github.com/go-json-experiment/json"
)

// Rows is a part of a table, held in memory for a batch. A key that has no row
// reads as the zero T, and a row that becomes zero is deleted. The zero Rows is empty.
type Rows[T any] struct {
	current map[string]*T
	stored  map[string]*T // as they were loaded; never changed
	shared  bool          // locked by row, so never deleted: a waiter would be left with no lock
}

// Get returns the row of a key, to read or to change.
func (r *Rows[T]) Get(key string) *T {
	row, ok := r.current[key]
	if !ok {
		if r.current == nil {
			r.current = map[string]*T{}
		}
		row = new(T)
		if stored := r.stored[key]; stored != nil {
			*row = *stored
		}
		r.current[key] = row
	}
	return row
}

// MarshalJSON writes the rows that are not zero. It is how sagatest copies and compares books.
func (r Rows[T]) MarshalJSON() ([]byte, error) {
	rows := map[string]*T{}
	for key := range r.stored {
		r.Get(key)
	}
	for key, row := range r.current {
		if !isZero(row) {
			rows[key] = row
		}
	}
	return json.Marshal(rows, json.Deterministic(true), json.OmitZeroStructFields(true))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (r *Rows[T]) UnmarshalJSON(data []byte) error {
	*r = Rows[T]{}
	return json.Unmarshal(data, &r.current)
}

func isZero[T any](row *T) bool { return reflect.ValueOf(row).Elem().IsZero() }
