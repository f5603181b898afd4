package inventory

import (
	"cmp"
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/services/internal/reconcile"
)

// One statement is one snapshot, in which orders under way cannot make the two sides differ.
const selectReserved = `
	SELECT sku, coalesce(reserved, 0), coalesce(units, 0), coalesce(lines, 0) FROM stock FULL JOIN (
		SELECT sku, sum(quantity)::bigint AS units, count(*) AS lines
		FROM reservations, json_to_recordset(lines) AS line (sku text, quantity bigint)
		WHERE state = 'reserved' GROUP BY sku) AS open USING (sku)`

func compareStock(db *pgxpool.Pool) func(context.Context, *reconcile.Run) error {
	return func(ctx context.Context, run *reconcile.Run) error {
		ctx, cancel := context.WithTimeout(ctx, reconcile.StatementLimit)
		defer cancel()
		var sku string
		var reserved, held int64
		var lines int
		rows, _ := db.Query(ctx, selectReserved)
		_, err := pgx.ForEachRow(rows, []any{&sku, &reserved, &held, &lines}, func() error {
			run.Ours, run.Theirs = run.Ours+1, run.Theirs+lines
			return cmp.Or(ctx.Err(), run.Note(compare(sku, reserved, held)))
		})
		return err
	}
}

// compare holds a SKU's reserved stock against the units of its open reservations.
func compare(sku string, reserved, held int64) (f reconcile.Finding) {
	if reserved != held {
		f = reconcile.Found(events.CaseReservedDiffers, "The stock has %d reserved, but open reservations hold %d.", reserved, held)
		f.SKU, f.Instance = sku, strconv.FormatInt(reserved-held, 10) // orders move both figures, but not the gap
	}
	return f
}
