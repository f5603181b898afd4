// Package storetest checks on a real database that a store gives back what it was given.
package storetest

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/internal/draw"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/testbed" //nolint:depguard // only tests import this package
)

// Text draws any text that an input may hold, with a bias to what SQL, arrays and JSON must escape.
func Text(from draw.Source) string {
	if from.Flag() {
		return from.Text(0, 40)
	}
	return draw.OneOf(from, "NULL", `{"a",'b'}`, `\u0000`, " 𠮷田 １－１ ")
}

// Time draws the zero time or one that PostgreSQL holds exactly.
func Time(from draw.Source) time.Time {
	return draw.OneOf(from, time.Time{}, time.UnixMicro(from.Between(0, 1<<52)).UTC())
}

// A Table is the rows of type T in a store's book.
type Table[B, T any] struct {
	Migrations fs.FS
	Store      saga.Store[B]
	Rows       func(*B) *saga.Rows[T]
	// Message makes the store load a key's row. The default is a message about that key.
	Message func(key string) outbox.Message
	Draw    func(draw.Source) T
}

// Whole is [Table.Rows] for a book that is one table.
func Whole[T any](rows *saga.Rows[T]) *saga.Rows[T] { return rows }

// RoundTrip saves batches of seeded rows over one another, and loads each back in
// another transaction. It also fails if Draw leaves some field zero in every row.
func RoundTrip[B, T any](t *testing.T, table Table[B, T]) {
	keys := []string{"1", "注文-7", "NULL", `a,"b"\{c}`}
	messages := make([]outbox.Message, len(keys))
	for i, key := range keys {
		messages[i] = outbox.Message{Key: key}
		if table.Message != nil {
			messages[i] = table.Message(key)
		}
	}
	transact := start(t, table.Migrations)
	withRows := func(use func(*saga.Rows[T])) {
		err := transact(func(ctx context.Context, tx *outbox.Tx) error {
			book, err := table.Store.Load(ctx, tx, messages)
			if err != nil {
				return err
			}
			use(table.Rows(book))
			return table.Store.Save(tx, book)
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	drawn := map[string]bool{}
	for seed := range 50 {
		from := draw.Seeded(seed)
		want := draw.Slice(from, len(keys), len(keys), func() T { return table.Draw(from) })
		got := make([]T, len(keys))
		withRows(func(rows *saga.Rows[T]) {
			for i, key := range keys {
				*rows.Get(key) = want[i]
			}
		})
		withRows(func(rows *saga.Rows[T]) {
			for i, key := range keys {
				got[i] = *rows.Get(key)
			}
		})
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\nloaded %+v\n saved %+v", seed, got, want)
		}
		noteFields(drawn, reflect.TypeFor[T]().Name(), reflect.ValueOf(want))
	}
	for field, set := range drawn {
		if !set {
			t.Errorf("%s is never drawn, so nothing shows that it is stored", field)
		}
	}
}

// noteFields marks each field within v, at any depth, that is not zero.
func noteFields(drawn map[string]bool, path string, v reflect.Value) {
	drawn[path] = drawn[path] || !v.IsZero()
	switch {
	case v.Kind() == reflect.Pointer && !v.IsNil():
		noteFields(drawn, path, v.Elem())
	case v.Kind() == reflect.Slice:
		for _, element := range v.Seq2() {
			noteFields(drawn, path, element)
		}
	case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		for field, value := range v.Fields() {
			noteFields(drawn, path+"."+field.Name, value)
		}
	}
}

// A job is an input that runs itself, since only a handler is given a transaction.
type job func(context.Context, *outbox.Tx) error

func (job) EventType() string { return "storetest.job" }

// handler hears nothing that is ever published, so it is never asked to decode.
type handler struct {
	outbox.Handler
	stop func()
}

func (handler) Subjects() outbox.Subjects {
	return outbox.Subjects{Hears: []string{"rondo.event.storetest.Nothing"}}
}

func (h handler) Apply(ctx context.Context, tx *outbox.Tx, messages []outbox.Message) error {
	run := messages[0].Data.(job) // jobs are submitted one at a time
	err := errors.Join(run(ctx, tx), tx.Flush(ctx))
	if err != nil {
		h.stop() // or the node would take a missing column for an outage, and wait
	}
	return err
}

// Open gives an empty database the tables of the outbox, the saga and a service, and returns its node.
func Open(tb testing.TB, db *pgxpool.Pool, migrations fs.FS) *outbox.Node {
	tb.Helper()
	broker, err := nats.Connect(testbed.NATS(tb))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(broker.Close)
	node, err := outbox.Open(tb.Context(), outbox.Config{
		Namespace: "rondo", Service: "storetest", DB: db, NATS: broker, Logger: slog.New(slog.NewTextHandler(tb.Output(), nil)),
	})
	if err == nil {
		err = node.Migrate(tb.Context(), "saga", os.DirFS("../../saga")) // a service's tests run in its folder
	}
	if err == nil {
		err = node.Migrate(tb.Context(), "storetest", migrations)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return node
}

// start runs a node on a fresh database, and returns a way to commit a job there.
func start(t *testing.T, migrations fs.FS) func(job) error {
	node := Open(t, testbed.Pool(t), migrations)
	ctx, stop := context.WithCancel(t.Context())
	jobs, results, stopped := make(chan job), make(chan error), make(chan error, 1)
	go func() {
		stopped <- node.Run(ctx, handler{stop: stop}, func(context.Context) {
			for j := range jobs {
				results <- node.Submit(outbox.Message{Data: j})
			}
		})
	}()
	t.Cleanup(func() {
		close(jobs)
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return func(j job) error {
		jobs <- j
		return <-results
	}
}
