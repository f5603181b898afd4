package saga

import (
	"fmt"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A column carries one field of a struct to and from PostgreSQL.
type column struct {
	name    string
	field   int
	sqlType string
	// reference is set if a copy of the field may share memory with it.
	reference bool
	// array gathers the field from a slice of pointers to structs, as an argument for unnest.
	array func(rows reflect.Value, field int) (any, error)
	// target returns what to scan the field through.
	target func(field reflect.Value) any
}

func columnsOf(row reflect.Type) []column {
	columns := make([]column, row.NumField())
	for i := range columns {
		field := row.Field(i)
		name := field.Tag.Get("db")
		if name == "" || !field.IsExported() {
			panic(fmt.Sprintf("saga: %s.%s must be exported and have a db tag", row, field.Name))
		}
		columns[i] = columnFor(field.Type)
		columns[i].name, columns[i].field = pgx.Identifier{name}.Sanitize(), i
	}
	return columns
}

func columnFor(t reflect.Type) column {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return plainColumn("text", reflect.Value.String)
	case kind == reflect.Bool:
		return plainColumn("boolean", reflect.Value.Bool)
	case kind >= reflect.Int && kind <= reflect.Int64:
		return plainColumn("bigint", reflect.Value.Int)
	case t == reflect.TypeFor[[]byte]():
		c := plainColumn("bytea", reflect.Value.Bytes)
		c.reference = true
		return c
	case t == reflect.TypeFor[time.Time]():
		c := plainColumn("timestamptz", func(field reflect.Value) pgtype.Timestamptz {
			at, _ := reflect.TypeAssert[time.Time](field)
			return pgtype.Timestamptz{Time: at, Valid: !at.IsZero()}
		})
		c.target = func(field reflect.Value) any {
			at, _ := reflect.TypeAssert[*time.Time](field.Addr())
			return timeTarget{at}
		}
		return c
	}
	return column{
		sqlType:   "json",
		reference: true,
		array: gather(func(field reflect.Value) ([]byte, error) {
			if field.IsZero() {
				return nil, nil
			}
			return json.Marshal(field.Addr().Interface())
		}),
		target: func(field reflect.Value) any { return jsonTarget{field} },
	}
}

func plainColumn[V any](sqlType string, value func(reflect.Value) V) column {
	return column{
		sqlType: sqlType,
		array:   gather(func(field reflect.Value) (V, error) { return value(field), nil }),
		target:  func(field reflect.Value) any { return field.Addr().Interface() },
	}
}

func gather[V any](value func(reflect.Value) (V, error)) func(reflect.Value, int) (any, error) {
	return func(rows reflect.Value, field int) (_ any, err error) {
		array := make(pgtype.FlatArray[V], rows.Len())
		for i := range array {
			if array[i], err = value(rows.Index(i).Elem().Field(field)); err != nil {
				return nil, err
			}
		}
		return array, nil
	}
}

type timeTarget struct{ at *time.Time }

func (t timeTarget) ScanTimestamptz(v pgtype.Timestamptz) error {
	if v.Valid {
		*t.at = v.Time.UTC()
	}
	return nil
}

type jsonTarget struct{ field reflect.Value }

func (t jsonTarget) ScanBytes(encoded []byte) error {
	if encoded == nil {
		return nil
	}
	return json.Unmarshal(encoded, t.field.Addr().Interface())
}
