package payment

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/outbox"
)

// The condition is that of the index payments_refund_pending, word for word. greatest passes over a null.
const oldestPendingRefund = `
	SELECT greatest(0, extract(epoch FROM now() - min(watch_since)))::float8 FROM payments
	WHERE refunds::text LIKE '%"status":"pending"%' OR reports::text LIKE '%"status":"returning"%'`

// pendingRefundAge is for the refunds that are only watched. That of an undone order is an open call, and is counted as one.
func pendingRefundAge(db *pgxpool.Pool) outbox.Gauge {
	return outbox.Gauge{
		Name: "payment_pending_refund_age_seconds", Help: "Age of the oldest pending refund of a completed order or a late payment, or 0.",
		Read: func(ctx context.Context, report outbox.Report) error {
			var age float64
			err := db.QueryRow(ctx, oldestPendingRefund).Scan(&age)
			report(age)
			return err
		},
	}
}
