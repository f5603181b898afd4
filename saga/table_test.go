package saga_test

import (
	"context"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
)

type (
	colour string
	grade  int8
	size   struct{ Width, Height int64 }

	specimen struct {
		Text   string            `db:"text"`
		Colour colour            `db:"select"` // a reserved word
		Flag   bool              `db:"flag"`
		Big    int64             `db:"big"`
		Grade  grade             `db:"grade"`
		Wait   time.Duration     `db:"wait"`
		Bytes  []byte            `db:"bytes"`
		At     time.Time         `db:"at"`
		Size   size              `db:"size"`
		Frame  *size             `db:"frame"`
		Tags   []string          `db:"tags"`
		Labels map[string]string `db:"labels"`
		Ratio  float64           `db:"ratio"`
	}
)

var specimens = saga.NewTable[specimen]("specimens", "id")

// An errand is an input that errands runs in its transaction.
type errand func(context.Context, *outbox.Tx) error

func (errand) EventType() string { return "toy.errand" }

type errands struct{}

func (errands) Subjects() outbox.Subjects                        { return outbox.Subjects{Hears: saga.Types(asked{})} }
func (errands) Decode(event.Event) (string, outbox.Event, error) { return "", nil, nil }

func (errands) Apply(ctx context.Context, tx *outbox.Tx, messages []outbox.Message) error {
	return messages[0].Data.(errand)(ctx, tx)
}

// specimenEditor returns a function that loads, changes and saves rows in one transaction.
func specimenEditor(r *rig, shared bool) func(change func(*saga.Rows[specimen]), keys ...string) {
	_, err := r.db.Exec(r.Context(), `CREATE TABLE specimens (
		id text PRIMARY KEY, text text NOT NULL, "select" text NOT NULL, flag boolean NOT NULL, big bigint NOT NULL,
		grade smallint NOT NULL, wait bigint NOT NULL, bytes bytea, at timestamptz,
		size jsonb, frame json, tags jsonb, labels json, ratio jsonb)`)
	r.must(err)
	node := r.launch(func(ctx context.Context, node *outbox.Node) error { return node.Run(ctx, errands{}) })
	load := func(ctx context.Context, tx *outbox.Tx, keys []string) (*saga.Rows[specimen], error) {
		if shared {
			return specimens.LoadShared(ctx, tx, keys, keys)
		}
		var messages []outbox.Message
		for _, key := range keys {
			messages = append(messages, outbox.Message{Key: key})
		}
		return specimens.Load(ctx, tx, messages)
	}
	return func(change func(*saga.Rows[specimen]), keys ...string) {
		r.Helper()
		r.must(node.Submit(outbox.Message{Data: errand(func(ctx context.Context, tx *outbox.Tx) error {
			rows, err := load(ctx, tx, keys)
			if err != nil {
				return err
			}
			change(rows)
			return specimens.Save(tx, rows)
		})}))
	}
}

func fullSpecimen() specimen {
	return specimen{
		Text: `𠮷 "{a,b}" \ NULL`, Colour: "red", Flag: true, Big: math.MinInt64, Grade: -7, Wait: time.Hour + 1,
		Bytes: []byte{0, 0xff}, At: time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC),
		Size: size{math.MaxInt64, 1}, Frame: &size{}, Tags: []string{"注", ""}, Labels: map[string]string{"a": "<b>"}, Ratio: 0.1,
	}
}

func TestEveryKindOfColumnRoundTrips(t *testing.T) {
	r := newRig(t)
	edit := specimenEditor(r, false)
	want := map[string]specimen{
		"a full": fullSpecimen(), "b sparse": {Flag: true}, "d absent": {},
		"c empty": {Bytes: []byte{}, Tags: []string{}, Labels: map[string]string{}},
	}
	keys := []string{"a full", "b sparse", "c empty", "d absent"}
	edit(func(rows *saga.Rows[specimen]) {
		for key, row := range want {
			*rows.Get(key) = row
		}
	}, keys...)

	edit(func(rows *saga.Rows[specimen]) {
		for key, row := range want {
			got, err := specimens.Get(t.Context(), r.db, key)
			if err != nil || !reflect.DeepEqual(got, row) || !reflect.DeepEqual(*rows.Get(key), row) {
				t.Errorf("%s: Get gives %+v, %v\nLoad gives %+v\nwant %+v", key, got, err, *rows.Get(key), row)
			}
		}
	}, keys...)
	if r.count(`specimens`) != 3 || r.count(`specimens WHERE num_nulls(bytes, at, size, frame, tags, labels, ratio) = 7`) != 1 {
		t.Error("want three rows, one of them with NULL for its zero values")
	}
}

func TestOnlyChangedRowsAreWritten(t *testing.T) {
	r := newRig(t)
	edit := specimenEditor(r, false)
	keys := []string{"untouched", "reassigned", "changed", "emptied"}
	edit(func(rows *saga.Rows[specimen]) {
		for _, key := range keys {
			*rows.Get(key) = fullSpecimen()
		}
	}, keys...)
	edit(func(rows *saga.Rows[specimen]) {
		*rows.Get("reassigned") = fullSpecimen()
		rows.Get("changed").Tags = []string{"new"}
		*rows.Get("emptied") = specimen{}
	}, keys...)

	var got string
	r.must(r.db.QueryRow(t.Context(), `
		SELECT string_agg(id || ' ' || (xmin = (SELECT xmin FROM specimens WHERE id = 'untouched')), ', ' ORDER BY id)
		FROM specimens`).Scan(&got))
	if want := "changed false, reassigned true, untouched true"; got != want {
		t.Errorf("rows still as first written: %s; want %s", got, want)
	}
}

func TestASharedRowIsLockedAndStays(t *testing.T) {
	r := newRig(t)
	edit := specimenEditor(r, true)
	edit(func(rows *saga.Rows[specimen]) { rows.Get("ink").Big = 5 }, "ink")
	edit(func(rows *saga.Rows[specimen]) {
		rows.Get("ink").Big -= 5
		if _, err := r.db.Exec(t.Context(), `SELECT FROM specimens FOR UPDATE NOWAIT`); err == nil {
			t.Error("the row is not locked")
		}
	}, "ink")
	if r.count(`specimens WHERE big = 0`) != 1 {
		t.Error("the row did not stay, at zero")
	}
}

func TestAFieldThatWouldBeLostPanics(t *testing.T) {
	if got := panicOf(func() { saga.NewTable[size]("sizes", "id") }); !strings.Contains(got, "size.Width must be exported and have a db tag") {
		t.Errorf("got the panic %q", got)
	}
}
