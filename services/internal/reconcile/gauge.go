package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/outbox"
)

// casesByKind lets each kind of case belong to one alert. A kind with no open case reads 0.
func (r *reconciler) casesByKind() outbox.Gauge {
	var kinds []string
	for _, service := range catalog.Reconcilers() {
		if service.Name == r.service {
			kinds = slices.Collect(maps.Keys(service.Reconciles.Cases))
		}
	}
	return outbox.Gauge{
		Name: "reconcile_open_cases_by_kind", Help: "Differences that wait for a person, by their kind.", Labels: []string{"kind"},
		Read: func(ctx context.Context, report outbox.Report) error {
			rows, _ := r.db.Query(ctx, `
				SELECT kind, coalesce(count, 0) FROM unnest($1::text[]) AS kind
				FULL JOIN (SELECT kind, count(*) FROM cases WHERE closed_at IS NULL GROUP BY kind) AS open USING (kind)`, kinds)
			var kind string
			var open float64
			_, err := pgx.ForEachRow(rows, []any{&kind, &open}, func() error {
				report(open, kind)
				return nil
			})
			return err
		},
	}
}
