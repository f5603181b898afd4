package outbox_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/internal/testbed"
)

// connect gives an example an empty database and a broker of its own.
func connect() (db *pgxpool.Pool, nc *nats.Conn, disconnect func()) {
	tb := &exampleTB{}
	db = testbed.Pool(tb)
	nc, err := nats.Connect(testbed.NATS(tb))
	check(err)
	tb.Cleanup(nc.Close)
	return db, nc, func() {
		for _, cleanup := range slices.Backward(tb.cleanups) {
			cleanup()
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// exampleTB is as much of a test as the testbed needs, since an example has none.
type exampleTB struct {
	testing.TB
	cleanups []func()
}

func (*exampleTB) Helper()                           {}
func (*exampleTB) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*exampleTB) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (tb *exampleTB) Cleanup(f func())               { tb.cleanups = append(tb.cleanups, f) }

func (tb *exampleTB) TempDir() string {
	dir, err := os.MkdirTemp("", "rondo-example-")
	check(err)
	tb.Cleanup(func() { check(os.RemoveAll(dir)) })
	return dir
}
