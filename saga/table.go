package saga

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/outbox"
)

// A Store loads and saves the book of a batch. Its instances are locked already;
// rows that instances share are the store's own to lock.
type Store[B any] interface {
	Load(context.Context, *outbox.Tx, []outbox.Message) (*B, error)
	// Save queues the statements that write what has changed.
	Save(*outbox.Tx, *B) error
}

// A Table maps the struct T to a table with a text primary key, and moves any
// number of rows in one statement. It is the [Store] of a book that is one [Rows].
//
// Every field of T needs a db tag that names its column. Strings, signed integers,
// booleans and []byte are stored as such, a time.Time as timestamptz, and
// anything else as json or jsonb. A zero time or JSON value is NULL.
type Table[T any] struct {
	name    string
	columns []column

	selectRows, selectLocked, insertBlank, upsertRows, deleteRows string
}

// NewTable describes a table that the participant's migrations create. It
// panics if a field of T is untagged or unexported, since it would be lost.
func NewTable[T any](name, keyColumn string) *Table[T] {
	t := &Table[T]{name: name, columns: columnsOf(reflect.TypeFor[T]())}
	table, key := pgx.Identifier{name}.Sanitize(), pgx.Identifier{keyColumn}.Sanitize()
	names, arrays := []string{key}, []string{"unnest($1::text[])"}
	var updates []string
	for i, c := range t.columns {
		names = append(names, c.name)
		arrays = append(arrays, fmt.Sprintf("unnest($%d::%s[])", i+2, c.sqlType))
		updates = append(updates, c.name+" = excluded."+c.name)
	}
	all := strings.Join(names, ", ")
	// In a FROM clause, each unnest would first be copied to a table of its own, which slows a lone row down.
	insert := fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s`, table, all, strings.Join(arrays, ", "))

	t.selectRows = fmt.Sprintf(`SELECT %s FROM %s WHERE %s = ANY($1)`, all, table, key)
	t.selectLocked = t.selectRows + ` ORDER BY 1 FOR UPDATE`
	t.insertBlank = insert + ` ORDER BY 1 ON CONFLICT DO NOTHING`
	t.upsertRows = fmt.Sprintf(`%s ON CONFLICT (%s) DO UPDATE SET %s`, insert, key, strings.Join(updates, ", "))
	t.deleteRows = fmt.Sprintf(`DELETE FROM %s WHERE %s = ANY($1)`, table, key)
	return t
}

// Get reads one row outside any batch, as a query does. It is zero if there is none.
func (t *Table[T]) Get(ctx context.Context, db *pgxpool.Pool, key string) (T, error) {
	var rows Rows[T]
	found, _ := db.Query(ctx, t.selectRows, []string{key}) // scan reports the error
	err := t.scan(found, &rows)
	return *rows.Get(key), err
}

// Load reads the rows of the messages' keys.
func (t *Table[T]) Load(ctx context.Context, tx *outbox.Tx, messages []outbox.Message) (*Rows[T], error) {
	rows := t.queueLoad(tx, t.selectRows, keysOf(messages))
	return rows, tx.Flush(ctx)
}

// LoadShared locks and reads rows that several instances use. A missing row
// cannot be locked, so pass those that the batch may create as create, too:
// they are first inserted as the zero T. These rows stay when they become zero.
func (t *Table[T]) LoadShared(ctx context.Context, tx *outbox.Tx, keys, create []string) (*Rows[T], error) {
	if len(keys) == 0 {
		return &Rows[T]{}, nil
	}
	tx.Uses(t.name, keys)
	if len(create) > 0 {
		if err := t.queueWrite(tx, t.insertBlank, create, slices.Repeat([]*T{new(T)}, len(create))); err != nil {
			return nil, err
		}
	}
	rows := t.queueLoad(tx, t.selectLocked, keys)
	rows.shared = true
	return rows, tx.Flush(ctx)
}

// Save queues the writing of the rows that have changed.
func (t *Table[T]) Save(tx *outbox.Tx, rows *Rows[T]) error {
	var keys, emptied []string
	var changed []*T
	noRow := new(T)
	for key, row := range rows.current {
		switch stored := cmp.Or(rows.stored[key], noRow); {
		case reflect.DeepEqual(row, stored):
		case isZero(row) && !rows.shared:
			emptied = append(emptied, key)
		default:
			keys, changed = append(keys, key), append(changed, row)
		}
	}
	if len(emptied) > 0 {
		tx.Queue(t.deleteRows, emptied)
	}
	if len(keys) == 0 {
		return nil
	}
	return t.queueWrite(tx, t.upsertRows, keys, changed)
}

func (t *Table[T]) queueWrite(tx *outbox.Tx, sql string, keys []string, rows []*T) error {
	arguments := []any{keys}
	for _, c := range t.columns {
		array, err := c.array(reflect.ValueOf(rows), c.field)
		if err != nil {
			return fmt.Errorf("column %s: %w", c.name, err)
		}
		arguments = append(arguments, array)
	}
	tx.Queue(sql, arguments...)
	return nil
}

// queueLoad returns rows that are filled at the next flush.
func (t *Table[T]) queueLoad(tx *outbox.Tx, sql string, keys []string) *Rows[T] {
	rows := &Rows[T]{}
	tx.Queue(sql, keys).Query(func(found pgx.Rows) error { return t.scan(found, rows) })
	return rows
}

func (t *Table[T]) scan(found pgx.Rows, into *Rows[T]) error {
	var key string
	var row, zero T
	targets := []any{&key}
	for _, c := range t.columns {
		targets = append(targets, c.target(reflect.ValueOf(&row).Elem().Field(c.field)))
	}
	hasReferences := slices.ContainsFunc(t.columns, func(c column) bool { return c.reference })
	into.stored, into.current = map[string]*T{}, map[string]*T{}
	_, err := pgx.ForEachRow(found, targets, func() error {
		into.stored[key], row = new(row), zero
		if !hasReferences {
			return nil
		}
		// A plain copy would share its slices and maps with the stored row, and Save would miss a change to them.
		err := found.Scan(targets...)
		into.current[key], row = new(row), zero
		return err
	})
	return err
}

// keysOf returns the instances that the messages are about, each once.
func keysOf(messages []outbox.Message) []string {
	keys := make([]string, 0, len(messages))
	for _, m := range messages {
		if m.Key != "" {
			keys = append(keys, m.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
